#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_PLANTILES
#include "Passes.h.inc"

/// Up to this many instructions, computing an element again beats keeping it.
static constexpr int64_t kCheapWork = 8, kMaxDepth = 128;

static bool isLargeMatrix(Value tile) {
  ArrayRef<int64_t> shape = getShape(tile);
  return shape.size() == 2 && std::min(shape[0], shape[1]) >= 16;
}

/// A store takes its rows one at a time, and other loops take several.
static bool isNarrowMatrix(Value tile) {
  ArrayRef<int64_t> shape = getShape(tile);
  return shape.size() > 1 && shape[getLaneDim(shape)] <= 4 &&
         ShapedType::getNumElements(shape) > shape[getLaneDim(shape)];
}

bool isVectorizable(Region &region) {
  return llvm::all_of(region.front().without_terminator(), [](Operation &op) {
    return op.hasTrait<OpTrait::Elementwise>() ||
           isa<arith::ConstantOp, linalg::IndexOp, tensor::ExtractOp>(op);
  });
}

/// Whether a vector can hold all of the axis, for each of several results.
static bool isShort(tile::ReduceOp op) {
  constexpr int64_t kLongestAxis = 4;
  int64_t size = getShape(op.getInputs()[0])[op.getAxis()];
  return size <= kLongestAxis && llvm::isPowerOf2_64(size) &&
         isVectorizable(op.getCombiner());
}

bool isRepetition(Operation *op) {
  if (!isa<tensor::CollapseShapeOp>(op) ||
      !op->getOperand(0).getDefiningOp<linalg::BroadcastOp>())
    return false;
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  return shape.size() == 2 && getShape(op->getResult(0)).size() == 1 &&
         llvm::all_of(shape, llvm::isPowerOf2_64);
}

bool isPointwise(Operation *op) {
  if (op->getNumResults() == 0 || !isTile(op->getResult(0)))
    return false;
  if (isReshape(op))
    return isSqueeze(op) || isRepetition(op);
  if (auto reduction = dyn_cast<tile::ReduceOp>(op))
    return isShort(reduction);
  // Shuffles transpose a matrix faster than loops that pick its elements.
  if (isa<linalg::TransposeOp>(op) && isLargeMatrix(op->getOperand(0)))
    return cast<linalg::TransposeOp>(op).getPermutation()[0] == 0;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() == 0;
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<arith::ConstantOp, tensor::SplatOp, tensor::EmptyOp>(op);
}

static int64_t getOwnWork(Operation *op) {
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
  int64_t work = 0;
  for (Operation &inner : op->getRegion(0).front().without_terminator())
    work += isa<linalg::IndexOp, IndexCastOp>(inner) ? 0 : getOwnWork(&inner);
  return work;
}

namespace {
struct Costs : TileCosts {
  Costs() : TileCosts(kCheapWork, kMaxDepth) {}

  bool canRecompute(Operation *op) const override {
    if (isa<linalg::TransposeOp>(op) && isFactorOnly(op->getResult(0)))
      return true;
    return isPointwise(op) || (isa<tile::LoadOp>(op) && !isPickedFrom(op));
  }

  int64_t getWork(Operation *op, Recipe recipe) const override {
    // So a chain of reductions, as in a sort, is stored after each of them.
    if (auto reduction = dyn_cast<tile::ReduceOp>(op))
      return std::max(
          recipe.work * getShape(reduction.getInputs()[0])[reduction.getAxis()],
          kCheapWork);
    return recipe.work + (isa<tile::LoadOp>(op) ? 1 : getOwnWork(op));
  }

  /// Code that is scalar, or emitted several times, counts too.
  bool readsWastefully(OpOperand &use) const override {
    Operation *user = use.getOwner();
    if (isDot(user))
      return use.getOperandNumber() == 2 && !user->hasAttr(kRoutineAttr);
    if (auto structured = dyn_cast<linalg::LinalgOp>(user))
      return !structured.getMatchingIndexingMap(&use).isIdentity();
    if (isa<tile::ReduceOp>(user))
      return isPointwise(user);
    if (isa<arith::BitcastOp>(user))
      return llvm::any_of(user->getUses(), [&](OpOperand &further) {
        return readsWastefully(further);
      });
    if (isa<tile::StoreOp>(user))
      return isNarrowMatrix(use.get());
    return isa<tile::ScanOp>(user) ||
           (isa<tile::ScatterOp, tile::AtomicOp>(user) &&
            use.getOperandNumber() >= 2);
  }

  StringRef findObstacle(Operation *op, Recipe recipe) const override {
    if (isPickedFrom(op))
      return "its elements are picked by index";
    // Each would make the vectors of the one before it longer.
    if (isa<tile::ReduceOp>(op) && recipe.work > kCheapWork)
      return "it is a reduction of costly work";
    if (isPointwise(op) && !llvm::all_of(op->getRegions(), isVectorizable))
      return "it is computed one element at a time";
    return {};
  }

  void remarkStored(Operation *op, StringRef why) const override {
    if (!isInFallback(op))
      remarkDeclined(op->getLoc(), "fusion",
                     "the " + describeShape(getShape(op->getResult(0))) +
                         " tile is stored in a buffer, as " + why);
  }
};

struct PlanTiles : impl::PlanTilesBase<PlanTiles> {
  void runOnOperation() override { planTiles(getOperation(), Costs()); }
};
} // namespace
} // namespace flagtree::cpu
