#include "flagtree/SubTiles/Costs.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_PLANSUBTILES
#include "flagtree/Transforms/Passes.h.inc"

/// Spilling and reloading a tile takes about as long as this many operations.
static constexpr int64_t kSpillCost = 12;
static constexpr int64_t kMaxDepth = 96;

bool isSliceable(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() || isSqueeze(op) ||
         isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp,
             linalg::BroadcastOp, linalg::TransposeOp, linalg::FillOp,
             linalg::GenericOp>(op);
}

bool isInterleaving(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || op->getNumResults() != 1)
    return false;
  Sizes shape = getShape(op->getResult(0));
  constexpr int64_t kMostPaddedElements = 256;
  return (squeeze(shape).size() > 2 ||
          countElements(shape) > kMostPaddedElements) &&
         shape.back() == 2 &&
         llvm::none_of(generic.getDpsInputOperands(), [&](OpOperand *input) {
           return generic.getMatchingIndexingMap(input).isFunctionOfDim(
               shape.size() - 1);
         });
}

SubTileCosts::SubTileCosts(int64_t limit)
    : TileCosts(kSpillCost, kMaxDepth), limit(limit) {}

bool SubTileCosts::canRecompute(Operation *op) const {
  return isa<tile::LoadOp>(op) ||
         (isSliceable(op) && isMemoryEffectFree(op) && !isInterleaving(op));
}

int64_t SubTileCosts::getWork(Operation *op, Recipe recipe) const {
  // Offsets and masks are mostly folded into the copies that use them.
  return recipe.isFromIndices ? std::min(recipe.depth / 4, cheapWork)
                              : recipe.work + 1;
}

bool SubTileCosts::readsWastefully(OpOperand &use) const {
  Operation *definition = use.get().getDefiningOp();
  return (definition && !definition->hasOneUse()) ||
         (isDot(use.getOwner()) && use.getOperandNumber() < 2);
}

StringRef SubTileCosts::findObstacle(Operation *op, Recipe recipe) const {
  auto picks = llvm::IsaPred<tensor::ExtractOp>;
  if (llvm::any_of(op->getUsers(), picks) ||
      (!isa<tile::LoadOp>(op) && holdsAny(op, picks)))
    return "elements are picked by index";
  return prefersStoring(op, recipe) ? "that is faster" : "";
}

bool SubTileCosts::prefersStoring(Operation *op, Recipe recipe) const {
  return !recipe.isFromIndices && isSmall(getShape(op->getResult(0)), limit);
}

bool SubTileCosts::keepsAsValue(OpResult result) const {
  return isSmall(getShape(result), limit);
}

namespace {
struct PlanSubTiles : impl::PlanSubTilesBase<PlanSubTiles> {
  using Base::Base;

  void runOnOperation() override {
    planTiles(getOperation(), SubTileCosts(elements));
  }
};
} // namespace

} // namespace flagtree
