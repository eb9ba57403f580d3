#ifndef FLAGTREE_ASCEND_FIT_PLAN_H
#define FLAGTREE_ASCEND_FIT_PLAN_H

#include "Fit/Tensors.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::ascend {

/// Decides where each tile of a kernel lives. A tile that is small enough is a
/// tensor in the unified buffer. A larger one is either spilled, or *lazy*: its
/// users compute the sub-tiles that they need.
class Plan {
public:
  Plan(mlir::func::FuncOp kernel, int64_t limit);

  int64_t getLimit() const { return limit; }
  bool isSmall(Sizes shape) const { return getChunk(shape, limit) == shape; }
  bool isLazy(mlir::Value tile) const { return lazy.contains(tile); }

  /// Whether the operands of a tile's operation still give its elements at any
  /// later point where the tile is used.
  bool canRecompute(mlir::Value tile) const;

  /// The last operation in the block of a lazy tile that makes it be read.
  mlir::Operation *getLastUse(mlir::Value tile);

  /// Whether `user` reads each element of a lazy tile only at the same index.
  bool readsInPlace(mlir::Operation *user, mlir::Value tile) const;

private:
  struct Recipe {
    /// Operations to repeat for a use, and the longest chain of them.
    int64_t cost, depth;
    /// It reads no memory and no tile that is not lazy, as offsets and masks.
    bool isIndex;
  };

  void decide(mlir::Operation *op);

  int64_t limit;
  llvm::DenseMap<mlir::Value, Recipe> lazy;
  llvm::DenseMap<mlir::Value, mlir::Operation *> lastUses;
};

/// Whether `op` computes any slice of its results from slices of its operands.
bool isSliceable(mlir::Operation *op);

/// Whether `op` interleaves matrices, as `tl.join` does. The vendor's compiler
/// would give each element a whole block, in every tensor that leads to them.
bool interleavesMatrices(mlir::Operation *op);

/// Which of the values that `loop` carries a dot adds to, if any.
std::optional<size_t> findSum(mlir::scf::ForOp loop);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_PLAN_H
