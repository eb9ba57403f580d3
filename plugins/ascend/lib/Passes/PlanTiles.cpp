#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_PLANTILES
#include "Passes.h.inc"

static bool keepsWindow(Operation *op) {
  return isa<linalg::TransposeOp>(op) || isSqueeze(op);
}

/// The cube core reads its operands from global memory.
static bool feedsDot(Value tile) {
  return llvm::any_of(tile.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return (isDot(user) && use.getOperandNumber() < 2) ||
           (keepsWindow(user) && use.getOperandNumber() == 0 &&
            feedsDot(user->getResult(0)));
  });
}

/// The vendor's compiler cannot drop a tensor from the cube core's copy of
/// `loop` if an inner loop or branch that stays there also passes it on.
static bool nestsDot(scf::ForOp loop) {
  bool found = false;
  loop.walk(
      [&](Operation *op) { found |= isDot(op) && op->getParentOp() != loop; });
  return found;
}

/// The vendor's compiler pads a tile that it truncates to bytes, to 32 x 32,
/// and then aborts if that is a result of a loop or a branch.
static bool mayBePadded(Value tile) {
  Shape shape = squeeze(getShape(tile));
  return getElementBytes(tile.getType()) == 1 &&
         *llvm::min_element(shape) < (shape.size() == 1 ? 32 * 32 : 32);
}

namespace {
struct Costs : SubTileCosts {
  using SubTileCosts::SubTileCosts;

  bool prefersStoring(Operation *op, Recipe recipe) const override {
    if (!feedsDot(op->getResult(0)))
      return SubTileCosts::prefersStoring(op, recipe);
    return recipe.isFromIndices || !(isa<tile::LoadOp>(op) || keepsWindow(op));
  }

  bool keepsAsValue(OpResult result) const override {
    auto loop = dyn_cast<scf::ForOp>(result.getOwner());
    if (loop && findSum(loop) == result.getResultNumber())
      return true;
    bool fits = SubTileCosts::keepsAsValue(result) && !mayBePadded(result);
    if (!fits || !loop || !nestsDot(loop))
      return fits;
    remarkDeclined(loop.getLoc(), "on chip",
                   "the tiles that this loop carries are spilled to global "
                   "memory, as an inner loop or branch has a tl.dot");
    return false;
  }
};

struct PlanTiles : impl::PlanTilesBase<PlanTiles> {
  using Base::Base;

  void runOnOperation() override { planTiles(getOperation(), Costs(elements)); }
};
} // namespace
} // namespace flagtree::ascend
