#include "Fit/Plan.h"
#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::ascend {

/// Spilling and reloading a tile takes about as long as this many operations.
static constexpr int64_t kSpillCost = 12;
static constexpr int64_t kMaxDepth = 96;

bool isSliceable(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() || isSqueeze(op) ||
         isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp,
             linalg::BroadcastOp, linalg::TransposeOp, linalg::FillOp,
             linalg::GenericOp>(op);
}

bool interleavesMatrices(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || op->getNumResults() != 1)
    return false;
  Sizes shape = getShape(op->getResult(0));
  return squeeze(shape).size() > 2 && shape.back() == 2 &&
         llvm::none_of(generic.getDpsInputOperands(), [&](OpOperand *input) {
           return generic.getMatchingIndexingMap(input).isFunctionOfDim(
               shape.size() - 1);
         });
}

std::optional<size_t> findSum(scf::ForOp loop) {
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    for (OpOperand &use : carried.getUses())
      if (isDot(use.getOwner()) && use.getOperandNumber() == 2)
        return index;
  return std::nullopt;
}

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

static bool isUsedInLoop(Value tile) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    auto loop = user->getParentOfType<LoopLikeOpInterface>();
    return loop && loop.isDefinedOutsideOfLoop(tile);
  });
}

Plan::Plan(func::FuncOp kernel, int64_t limit) : limit(limit) {
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumResults() > 0 && isTile(op->getResult(0)))
      decide(op);
  });
}

void Plan::decide(Operation *op) {
  Value tile = op->getResult(0);
  bool isLoad = isa<tile::LoadOp>(op);
  if ((!isLoad && !isSliceable(op)) ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::ExtractOp>))
    return;
  bool picksElements = false;
  op->walk([&](tensor::ExtractOp) { picksElements = !isLoad; });
  Recipe recipe{1, 1, !isLoad && !picksElements};
  for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
    Recipe part = lazy.lookup_or(operand, Recipe{1, 0, false});
    recipe.cost = std::min(recipe.cost + part.cost, kSpillCost + 1);
    recipe.depth = std::max(recipe.depth, part.depth + 1);
    recipe.isIndex &= part.isIndex;
  }
  bool isView = isLoad || keepsWindow(op), isLazy;
  if (recipe.depth > kMaxDepth || picksElements || interleavesMatrices(op) ||
      (!isLoad && !isMemoryEffectFree(op)))
    isLazy = false;
  else if (recipe.isIndex)
    isLazy = !feedsDot(tile);
  else if (feedsDot(tile))
    isLazy = isView;
  else if (isSmall(getShape(tile)))
    isLazy = false;
  else
    isLazy =
        recipe.cost <= kSpillCost || (op->hasOneUse() && !isUsedInLoop(tile));
  if (recipe.isIndex)
    recipe.cost = std::min<int64_t>(recipe.depth / 4, kSpillCost);
  if (isLazy)
    for (Value result : op->getResults())
      lazy[result] = recipe;
}

bool Plan::canRecompute(Value tile) const {
  Operation *op = tile.getDefiningOp();
  return op && isSliceable(op) &&
         (isLazy(tile) || llvm::all_of(op->getOperands(), [&](Value operand) {
            return !isLazy(operand) || lazy.at(operand).isIndex;
          }));
}

Operation *Plan::getLastUse(Value tile) {
  if (Operation *known = lastUses.lookup(tile))
    return known;
  Operation *last = tile.getDefiningOp();
  auto extend = [&](Operation *use) {
    use = tile.getParentBlock()->findAncestorOpInBlock(*use);
    if (last->isBeforeInBlock(use))
      last = use;
  };
  for (Operation *user : tile.getUsers()) {
    extend(user);
    for (Value result : user->getResults())
      if (isLazy(result) && !isa<tile::LoadOp>(user))
        extend(getLastUse(result));
  }
  return lastUses[tile] = last;
}

bool Plan::readsInPlace(Operation *user, Value tile) const {
  SetVector<Value> derived;
  derived.insert(tile);
  for (size_t i = 0; i < derived.size(); ++i)
    for (Operation *next : derived[i].getUsers()) {
      if (user->isProperAncestor(next))
        return false;
      if (next->getNumResults() == 0 || !isLazy(next->getResult(0)) ||
          isa<tile::LoadOp>(next))
        continue;
      if (!next->hasTrait<OpTrait::Elementwise>())
        return false;
      derived.insert_range(next->getResults());
    }
  return true;
}

} // namespace flagtree::ascend
