// Whether a tile is stored or recomputed. A stored tile is computed once, into
// some memory of the chip's. A recomputed one never exists as a whole: each of
// its users computes the elements that it needs.

#ifndef FLAGTREE_TRANSFORMS_TILEPLAN_H
#define FLAGTREE_TRANSFORMS_TILEPLAN_H

#include "flagtree/Dialect/Tile/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree {

/// What it takes to get one element of a tile. The default is for a stored one.
struct Recipe {
  /// In the chip's own units, and in operations one after another.
  int64_t work = 1, depth = 0;
  /// It is computed from scalars and indices alone, as offsets and masks are.
  bool isFromIndices = false;
};

/// What a chip says about its tiles.
class TileCosts {
public:
  /// Up to `cheapWork`, several users may each recompute a tile. `maxDepth`
  /// bounds the recursion of an emitter that does so.
  TileCosts(int64_t cheapWork, int64_t maxDepth)
      : cheapWork(cheapWork), maxDepth(maxDepth) {}
  virtual ~TileCosts() = default;

  /// Whether the chip can compute parts of the results of `op` by themselves.
  /// For a `tile.load`, whether users can read its memory.
  virtual bool canRecompute(mlir::Operation *op) const = 0;
  /// The work of `op`, where `recipe.work` is that of all its operands.
  virtual int64_t getWork(mlir::Operation *op, Recipe recipe) const = 0;
  /// Whether one user would compute an element of its operand more than once.
  virtual bool readsWastefully(mlir::OpOperand &use) const = 0;
  /// Why `op` has to be stored however cheap it is, or nothing.
  virtual llvm::StringRef findObstacle(mlir::Operation *op,
                                       Recipe recipe) const = 0;
  /// Whether a tile of an `scf.for` or an `scf.if` needs no `tile.buffer`.
  virtual bool keepsAsValue(mlir::OpResult result) const { return false; }
  /// Hears of each tile that is stored although it could be recomputed.
  virtual void remarkStored(mlir::Operation *op, llvm::StringRef why) const {}

  const int64_t cheapWork, maxDepth;
};

/// Marks the operations of `kernel`, for the queries below.
void planTiles(mlir::Operation *kernel, const TileCosts &costs);

constexpr llvm::StringLiteral kRecomputedAttr = "tile.recomputed",
                              kFromIndicesAttr = "tile.from_indices",
                              kDelayedAttr = "tile.delayed",
                              kKeptAttr = "tile.kept";

/// A load counts once `flagtree-delay-loads` has found that safe.
bool isRecomputed(mlir::Operation *op);
inline bool isRecomputed(mlir::Value tile) {
  return tile.getDefiningOp() && isRecomputed(tile.getDefiningOp());
}

/// The `tile.write` to whose buffer `tile` may be computed directly, or null.
tile::WriteOp findDestination(mlir::Value tile);

/// Whether the body of a `linalg.generic` picks elements of `op` by index.
bool isPickedFrom(mlir::Operation *op);

} // namespace flagtree

#endif // FLAGTREE_TRANSFORMS_TILEPLAN_H
