#ifndef FLAGTREE_SUBTILES_COSTS_H
#define FLAGTREE_SUBTILES_COSTS_H

#include "flagtree/SubTiles/Shapes.h"
#include "flagtree/Transforms/TilePlan.h"

namespace flagtree {

/// The costs of a chip whose scratchpad takes tiles of `limit` elements. Those
/// are stored there. A larger one is recomputed, or spilled to global memory.
class SubTileCosts : public TileCosts {
public:
  explicit SubTileCosts(int64_t limit);

  bool canRecompute(mlir::Operation *op) const override;
  int64_t getWork(mlir::Operation *op, Recipe recipe) const override;
  bool readsWastefully(mlir::OpOperand &use) const override;
  llvm::StringRef findObstacle(mlir::Operation *op,
                               Recipe recipe) const override;
  bool keepsAsValue(mlir::OpResult result) const override;

protected:
  /// Whether a tile that could be recomputed had better be stored.
  virtual bool prefersStoring(mlir::Operation *op, Recipe recipe) const;

  int64_t limit;
};

/// Whether `op` computes any slice of its results from slices of its operands.
bool isSliceable(mlir::Operation *op);

/// Whether `op` interleaves two tiles, as `tl.join` does, into so many rows of
/// two elements that padding each to a whole vector would fill the scratchpad.
bool isInterleaving(mlir::Operation *op);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_COSTS_H
