#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_ISOLATESUMS
#include "flagtree/Transforms/Passes.h.inc"

static bool isZero(Value tile) {
  return matchPattern(tile, m_Zero()) || matchPattern(tile, m_AnyZeroFloat());
}

static bool writesMemory(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return !effects || llvm::any_of(*effects, [](auto &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect());
  });
}

/// The carried values behind the operands of `dot`. Nothing if another dot is
/// behind them too, which a copy of the loop would repeat.
static std::optional<SetVector<Value>> findNeeds(scf::ForOp loop,
                                                 Operation *dot) {
  SetVector<Value> needed;
  needed.insert_range(dot->getOperands().take_front(2));
  for (size_t i = 0; i < needed.size(); ++i) {
    Value value = needed[i];
    if (value.getParentBlock() != loop.getBody() ||
        value == loop.getInductionVar())
      continue;
    if (auto carried = dyn_cast<BlockArgument>(value)) {
      needed.insert(loop.getTiedLoopYieldedValue(carried)->get());
      continue;
    }
    WalkResult walked = value.getDefiningOp()->walk([&](Operation *op) {
      needed.insert_range(op->getOperands());
      return isDot(op) ? WalkResult::interrupt() : WalkResult::advance();
    });
    if (walked.wasInterrupted())
      return std::nullopt;
  }
  return needed;
}

/// Where a loop only adds `dot` to a sum, gives the sum a copy of the loop.
static bool isolateSum(Builder &b, Operation *dot) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  auto sum = dyn_cast<BlockArgument>(dot->getOperand(2));
  if (!loop || !sum || sum.getOwner() != loop.getBody() || !sum.hasOneUse() ||
      !dot->hasOneUse() ||
      loop.getTiedLoopYieldedValue(sum)->get() != dot->getResult(0) ||
      writesMemory(loop))
    return false;
  std::optional<SetVector<Value>> needed = findNeeds(loop, dot);
  if (!needed)
    return false;
  b.setInsertionPoint(loop);
  Value zeros = Expr::constant(b, sum.getType(), 0),
        initial = loop.getTiedLoopInit(sum)->get();
  auto copy = cast<scf::ForOp>(b.clone(*loop));
  size_t index = sum.getArgNumber() - 1;
  copy.getInitArgsMutable()[index].set(zeros);
  // What a loop passes on unchanged, `canonicalize` takes out of it.
  for (auto [carried, copied] :
       llvm::zip_equal(loop.getRegionIterArgs(), copy.getRegionIterArgs()))
    if (carried != sum && !needed->contains(carried))
      copy.getTiedLoopYieldedValue(copied)->set(copied);
  eraseDeadCode(copy);

  Expr total(b, copy.getResult(index));
  loop.getResult(index).replaceAllUsesWith(isZero(initial) ? total
                                                           : total + initial);
  replaceOp(dot, sum);
  return true;
}

static void simplifyDot(Builder &b, Operation *dot, StringRef unit) {
  if (!isDot(dot) || isZero(dot->getOperand(2)) || isolateSum(b, dot))
    return;
  remarkDeclined(
      dot->getLoc(), unit, "the vector unit adds the dot's result to its sum",
      "the " + unit +
          " keeps a sum to which a for loop only adds one tl.dot, if "
          "the loop stores nothing and no other tl.dot feeds that one");
  Expr sum(b, dot->getOperand(2));
  dot->setOperand(2, sum.like(0));
  b.setInsertionPointAfter(dot);
  Value total = sum + Value(dot->getResult(0));
  dot->getResult(0).replaceAllUsesExcept(total, total.getDefiningOp());
}

namespace {
struct IsolateSums : impl::IsolateSumsBase<IsolateSums> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach(getOperation(),
                [&](Builder &b, Operation *op) { simplifyDot(b, op, unit); });
  }
};
} // namespace
} // namespace flagtree
