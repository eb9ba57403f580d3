#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_PLANTILES
#include "Passes.h.inc"

/// These bound the recursion that computes a tile where it is used.
static constexpr int kDeepestFloats = 16, kDeepestIntegers = 200;

/// Whether the one user of `tile` asks for each of its fragments once.
static bool isUsedOnce(Value tile) {
  if (!tile.hasOneUse() ||
      tile.user_begin()->getBlock() != tile.getParentBlock())
    return false;
  Operation *user = *tile.user_begin();
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, linalg::TransposeOp>(
          user))
    return findOperandDims(user) && isUsedOnce(user->getResult(0));
  return isVectorOperation(user) || isFloatSum(user) ||
         isa<arith::SelectOp, tile::StoreOp, scf::YieldOp>(user);
}

/// Whether all that `loop` does with its value `index` is to add dots to it.
static bool onlyAccumulates(scf::ForOp loop, unsigned index) {
  Value first = loop.getRegionIterArg(index), sum = first;
  if (!isTile(first) || !isFloat(first))
    return false;
  while (OpOperand *use = getOnlyUse(sum)) {
    auto inner = dyn_cast<scf::ForOp>(use->getOwner());
    if (isDot(use->getOwner()) && use->getOperandNumber() == kSumOperand)
      sum = use->getOwner()->getResult(0);
    else if (inner &&
             onlyAccumulates(inner,
                             inner.getTiedLoopResult(use).getResultNumber()))
      sum = inner.getTiedLoopResult(use);
    else
      return sum != first &&
             use == loop.getTiedLoopYieldedValue(cast<BlockArgument>(first));
  }
  return false;
}

namespace {
/// A float tile is stored unless it is used once. Integers take several vectors
/// each, so the scalar unit always recomputes the elements that are asked for.
struct Costs : TileCosts {
  Costs() : TileCosts(/*cheapWork=*/0, kDeepestIntegers) {}

  bool canRecompute(Operation *op) const override {
    if (isa<tile::LoadOp, tile::GatherOp>(op))
      return !isFloat(op->getResult(0));
    return !isDot(op) &&
           !isa<tile::ReduceOp, tile::ScanOp, scf::WhileOp, scf::IndexSwitchOp>(
               op);
  }

  int64_t getWork(Operation *op, Recipe) const override {
    return llvm::any_of(op->getResults(), isFloat) && !findOperandDims(op) &&
           !isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp>(op);
  }

  bool readsWastefully(OpOperand &use) const override {
    return !isUsedOnce(use.get());
  }

  StringRef findObstacle(Operation *op, Recipe recipe) const override {
    return isFloat(op->getResult(0)) && recipe.depth > kDeepestFloats
               ? "it ends a long chain of operations"
               : "";
  }

  /// Such a sum stays `f32`, which only the matrix unit can read.
  bool keepsAsValue(OpResult result) const override {
    auto loop = dyn_cast<scf::ForOp>(result.getOwner());
    return loop && onlyAccumulates(loop, result.getResultNumber());
  }
};

struct PlanTiles : impl::PlanTilesBase<PlanTiles> {
  void runOnOperation() override { planTiles(getOperation(), Costs()); }
};
} // namespace
} // namespace flagtree::rpu
