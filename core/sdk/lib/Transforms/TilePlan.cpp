#include "flagtree/Transforms/TilePlan.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

static bool isInDeeperLoop(Operation *reader, Operation *definition) {
  for (Operation *parent = reader->getParentOp();
       parent != definition->getParentOp(); parent = parent->getParentOp())
    if (isa<LoopLikeOpInterface>(parent))
      return true;
  return false;
}

namespace {
/// Estimates work from the first operation on, and then decides from the last
/// one on, as it matters which users are recomputed themselves.
class Planner {
public:
  explicit Planner(const TileCosts &costs) : costs(costs) {}

  void estimate(Operation *op) {
    if (!costs.canRecompute(op))
      return;
    Recipe recipe{0, 1,
                  isMemoryEffectFree(op) &&
                      !holdsAny(op, llvm::IsaPred<tensor::ExtractOp>)};
    for (OpOperand &use : op->getOpOperands()) {
      if (!isTile(use.get()))
        continue;
      Recipe source = recipes.lookup(use.get().getDefiningOp());
      if (source.work > costs.cheapWork && isRepeated(use))
        source = Recipe();
      recipe.work += source.work;
      recipe.depth = std::max(recipe.depth, source.depth + 1);
      recipe.isFromIndices &= source.isFromIndices;
    }
    recipe.work = std::min(costs.getWork(op, recipe), costs.cheapWork + 1);
    StringRef obstacle = recipe.depth > costs.maxDepth
                             ? "it ends a very long chain of operations"
                             : costs.findObstacle(op, recipe);
    if (obstacle.empty())
      recipes[op] = recipe;
    else
      costs.remarkStored(op, obstacle);
  }

  void decide(Operation *op) {
    auto recipe = recipes.find(op);
    if (recipe == recipes.end())
      return;
    SmallPtrSet<Operation *, 4> own;
    bool repeats = false;
    for (OpOperand &use : op->getUses()) {
      repeats |= costs.readsWastefully(use);
      if (auto further = readers.find(use.getOwner()); further != readers.end())
        own.insert_range(further->second);
      else
        own.insert(use.getOwner());
    }
    repeats |= own.size() > 1 || llvm::any_of(own, [&](Operation *reader) {
                 return isInDeeperLoop(reader, op);
               });
    if (repeats && recipe->second.work > costs.cheapWork)
      return costs.remarkStored(op, "its readers would repeat costly work");
    readers[op] = std::move(own);
    op->setAttr(kRecomputedAttr, UnitAttr::get(op->getContext()));
    if (recipe->second.isFromIndices)
      op->setAttr(kFromIndicesAttr, UnitAttr::get(op->getContext()));
  }

private:
  bool isRepeated(OpOperand &use) const {
    Operation *definition = use.get().getDefiningOp();
    return definition && (costs.readsWastefully(use) ||
                          isInDeeperLoop(use.getOwner(), definition));
  }

  const TileCosts &costs;
  /// Of the operations that may still be recomputed.
  DenseMap<Operation *, Recipe> recipes;
  /// For each that is: the operations in whose loops that happens.
  DenseMap<Operation *, SmallPtrSet<Operation *, 4>> readers;
};
} // namespace

static void markKeptValues(Operation *op, const TileCosts &costs) {
  SmallVector<int64_t> kept;
  for (OpResult result : op->getResults())
    if (isTile(result) && costs.keepsAsValue(result))
      kept.push_back(result.getResultNumber());
  if (!kept.empty())
    op->setAttr(kKeptAttr, DenseI64ArrayAttr::get(op->getContext(), kept));
}

void planTiles(Operation *kernel, const TileCosts &costs) {
  Planner planner(costs);
  SmallVector<Operation *> producers;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<scf::ForOp, scf::IfOp>(op)) {
      markKeptValues(op, costs);
    } else if (llvm::any_of(op->getResults(), isTile)) {
      producers.push_back(op);
      planner.estimate(op);
    }
  });
  for (Operation *op : llvm::reverse(producers))
    planner.decide(op);
}

bool isRecomputed(Operation *op) {
  return op->hasAttr(isa<tile::LoadOp>(op) ? kDelayedAttr : kRecomputedAttr);
}

tile::WriteOp findDestination(Value tile) {
  for (Operation *user : tile.getUsers())
    if (auto write = dyn_cast<tile::WriteOp>(user);
        write && write.getEarly() && user->getBlock() == tile.getParentBlock())
      return write;
  return {};
}

bool isPickedFrom(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isa<tensor::ExtractOp>(user) &&
           user->getParentOfType<linalg::LinalgOp>();
  });
}

} // namespace flagtree
