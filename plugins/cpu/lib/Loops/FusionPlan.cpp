#include "Loops/FusionPlan.h"
#include "flagtree/Dialect/Tile/MemoryOrder.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace flagtree::cpu {

/// Up to this much work, computing an element again beats keeping it.
static constexpr unsigned kCheapWork = 8;
/// Fusion recurses through its operands.
static constexpr unsigned kMaxDepth = 128;

static bool isLargeMatrix(Value tile) {
  ArrayRef<int64_t> shape = getShape(tile);
  return shape.size() == 2 && std::min(shape[0], shape[1]) >= 16;
}

bool isVectorizable(Region &region) {
  return llvm::all_of(region.front().without_terminator(), [](Operation &op) {
    return op.hasTrait<OpTrait::Elementwise>() ||
           isa<arith::ConstantOp, linalg::IndexOp, tensor::ExtractOp>(op);
  });
}

bool isPointwise(Operation *op) {
  if (op->getNumResults() == 0 || !isTile(op->getResult(0)))
    return false;
  if (isReshape(op))
    return isSqueeze(op);
  // The runtime transposes a matrix faster than loops that pick its elements.
  if (isa<linalg::TransposeOp>(op) && isLargeMatrix(op->getOperand(0)))
    return cast<linalg::TransposeOp>(op).getPermutation()[0] == 0;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() == 0;
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp>(op);
}

static unsigned getOwnWork(Operation *op) {
  using namespace arith;
  if (isa<ConstantOp, BitcastOp, tensor::SplatOp, tensor::EmptyOp>(op) ||
      isReshape(op))
    return 0;
  if (isa<DivFOp, RemFOp, DivSIOp, DivUIOp, RemSIOp, RemUIOp, tile::MathOp>(
          op) ||
      (isa<math::MathDialect>(op->getDialect()) && !isa<math::AbsFOp>(op)))
    return kCheapWork + 1;
  if (op->getNumRegions() == 0)
    return 1;
  unsigned work = 0;
  for (Operation &inner : op->getRegion(0).front().without_terminator())
    work += isa<linalg::IndexOp, IndexCastOp>(inner) ? 0 : getOwnWork(&inner);
  return work;
}

/// Whether `user` would compute an element of its operand more than once, or
/// with code that is scalar or repeated.
static bool readsWastefully(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isDot(user))
    return use.getOperandNumber() == 2;
  if (auto structured = dyn_cast<linalg::LinalgOp>(user))
    return !structured.getMatchingIndexingMap(&use).isIdentity();
  return isa<tile::ScanOp>(user) ||
         (isa<tile::ScatterOp, tile::AtomicOp>(user) &&
          use.getOperandNumber() >= 2);
}

static bool isInDeeperLoop(Operation *reader, Operation *definition) {
  for (Operation *parent = reader->getParentOp();
       parent != definition->getParentOp(); parent = parent->getParentOp())
    if (isa<LoopLikeOpInterface>(parent))
      return true;
  return false;
}

void FusionPlan::estimateCost(Operation *op) {
  Cost cost{getOwnWork(op), 1};
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isTile(operand.get()))
      continue;
    Cost source = costs.lookup(operand.get().getDefiningOp());
    // Such an operand will be read from memory.
    if (source.work > kCheapWork && readsWastefully(operand))
      source = Cost();
    cost.work = std::min(cost.work + source.work, kCheapWork + 1);
    cost.depth = std::max(cost.depth, source.depth + 1);
  }
  if (cost.depth > kMaxDepth)
    tooDeep.insert(op);
  else
    costs[op] = cost;
}

void FusionPlan::decide(Operation *op) {
  SmallPtrSet<Operation *, 4> loops;
  bool isRepeated = false;
  for (OpOperand &use : op->getUses()) {
    Operation *user = use.getOwner();
    if (isa<tensor::ExtractOp>(user) &&
        isa<linalg::LinalgOp>(user->getParentOp())) {
      readAtRandom.insert(op);
      continue;
    }
    isRepeated |= readsWastefully(use);
    if (isFused(user))
      loops.insert_range(readers[user]);
    else
      loops.insert(user);
  }
  isRepeated |= loops.size() > 1 || llvm::any_of(loops, [&](Operation *reader) {
                  return isInDeeperLoop(reader, op);
                });
  readers[op] = loops;
  if (!isPointwise(op))
    return;
  StringRef obstacle;
  if (tooDeep.contains(op))
    obstacle = "it ends a very long chain of operations";
  else if (readAtRandom.contains(op))
    obstacle = "its elements are picked by index";
  else if (!llvm::all_of(op->getRegions(), isVectorizable))
    obstacle = "it is computed one element at a time";
  else if (isRepeated && costs[op].work > kCheapWork)
    obstacle = "its readers would repeat costly work";
  if (obstacle.empty())
    fused.insert(op);
  else if (!isInFallback(op))
    remarkDeclined(op->getLoc(), "fusion",
                   "the " + describeShape(getShape(op->getResult(0))) +
                       " tile is stored in a buffer, as " + obstacle);
}

FusionPlan::FusionPlan(Operation *kernel) {
  SmallVector<Operation *> producers;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::any_of(op->getResults(), isTile))
      producers.push_back(op);
    if (isPointwise(op))
      estimateCost(op);
  });
  for (Operation *op : llvm::reverse(producers))
    decide(op);
}

std::optional<SmallVector<Operation *>>
FusionPlan::getWritesWhileBorrowed(tile::LoadOp load) const {
  if (readAtRandom.contains(load))
    return std::nullopt;
  Operation *last = load;
  for (Operation *reader : readers.at(load)) {
    reader = load->getBlock()->findAncestorOpInBlock(*reader);
    if (last->isBeforeInBlock(reader))
      last = reader;
  }
  return findStoresToCheck(load, last);
}

bool FusionPlan::isUpdatedInPlace(scf::ForOp loop, unsigned index) const {
  Operation *product = loop.getYieldedValues()[index].getDefiningOp();
  if (!isDot(product) || product->getBlock() != loop.getBody())
    return false;
  // The product reads each element of its accumulator just before writing it.
  for (Value tile = loop.getRegionIterArg(index); tile.hasOneUse();) {
    OpOperand &use = *tile.use_begin();
    if (use.getOwner() == product)
      return use.getOperandNumber() == 2;
    if (!use.getOwner()->hasTrait<OpTrait::Elementwise>() ||
        use.getOwner()->getNumResults() != 1)
      break;
    tile = use.getOwner()->getResult(0);
  }
  return false;
}

} // namespace flagtree::cpu
