#ifndef FLAGTREE_CPU_LOOPS_FUSIONPLAN_H
#define FLAGTREE_CPU_LOOPS_FUSIONPLAN_H

#include "flagtree/Dialect/Tile/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::cpu {

/// Whether each element of `op`'s results can be computed by itself.
bool isPointwise(mlir::Operation *op);

/// Whether a region on scalars also works on vectors of them.
bool isVectorizable(mlir::Region &region);

/// Decides which tiles exist in memory. The others are *fused*: their elements
/// are computed in registers, inside the loops of the operations that read
/// them.
class FusionPlan {
public:
  explicit FusionPlan(mlir::Operation *kernel);

  bool isFused(mlir::Operation *op) const { return fused.contains(op); }

  bool isReadAtRandom(mlir::Operation *op) const {
    return readAtRandom.contains(op);
  }

  /// A load may skip its copy, and let its readers *borrow* the kernel's own
  /// memory, if each write before its last reader can be checked against it
  /// at run time. Returns those writes, or nothing if it must copy.
  std::optional<llvm::SmallVector<mlir::Operation *>>
  getWritesWhileBorrowed(tile::LoadOp load) const;

  /// Whether the next value of a carried tile may overwrite the current one.
  bool isUpdatedInPlace(mlir::scf::ForOp loop, unsigned index) const;

private:
  void estimateCost(mlir::Operation *op);
  void decide(mlir::Operation *op);

  struct Cost {
    /// Roughly, instructions for one element if everything before is fused.
    unsigned work = 1;
    unsigned depth = 0;
  };
  llvm::DenseMap<mlir::Operation *, Cost> costs;
  llvm::DenseSet<mlir::Operation *> fused, tooDeep, readAtRandom;
  /// The operations whose loops read each operation's results.
  llvm::DenseMap<mlir::Operation *, llvm::SmallPtrSet<mlir::Operation *, 4>>
      readers;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_LOOPS_FUSIONPLAN_H
