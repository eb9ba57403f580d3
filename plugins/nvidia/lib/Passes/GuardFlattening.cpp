#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_GUARDFLATTENING
#include "Passes.h.inc"

/// Whether `bound` depends on a load inside `outer`, but not on its induction
/// variable or loop-carried values.
static bool isReloaded(Value bound, scf::ForOp outer) {
  SetVector<Value> sources;
  sources.insert(bound);
  bool loads = false;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (outer.isDefinedOutsideOfLoop(sources[i]))
      continue;
    Operation *op = sources[i].getDefiningOp();
    if (!op)
      return false;
    loads |= !isMemoryEffectFree(op);
    sources.insert_range(op->getOperands());
  }
  return loads;
}

/// Whether a `tl.assume` that dominates `loop` says that it runs at least one
/// iteration.
static bool isAssumedToRun(scf::ForOp loop) {
  using P = arith::CmpIPredicate;
  DominanceInfo dominance;
  Value start = loop.getLowerBound(), stop = loop.getUpperBound();
  for (Operation *user : stop.getUsers()) {
    auto test = dyn_cast<arith::CmpIOp>(user);
    if (!test || loop.getUnsignedCmp())
      continue;
    std::tuple claim(test.getLhs(), test.getPredicate(), test.getRhs());
    if ((claim == std::tuple(start, P::slt, stop) ||
         claim == std::tuple(stop, P::sgt, start)) &&
        llvm::any_of(test->getUsers(), [&](Operation *op) {
          return isa<LLVM::AssumeOp>(op) && dominance.dominates(op, loop);
        }))
      return true;
  }
  return false;
}

static void clampEnd(Builder &b, scf::ForOp loop) {
  std::optional<APInt> steps = loop.getStaticTripCount();
  if ((steps && !steps->isZero()) || isAssumedToRun(loop))
    return;
  Value start = loop.getLowerBound(), stop = loop.getUpperBound();
  loop.setUpperBound(loop.getUnsignedCmp()
                         ? Value(arith::MaxUIOp::create(b, stop, start))
                         : Value(arith::MaxSIOp::create(b, stop, start)));
  recordRewrite(loop, "repairs");
}

static void guard(Builder &b, scf::ForOp outer) {
  auto isUnsafe = [&](Operation *op) {
    auto inner = dyn_cast<scf::ForOp>(op);
    auto reloads = [&](Value bound) { return isReloaded(bound, outer); };
    return isa<scf::WhileOp>(op) ||
           (inner && llvm::any_of(inner->getOperands().take_front(3), reloads));
  };
  if (llvm::any_of(llvm::make_pointer_range(*outer.getBody()), isUnsafe)) {
    remarkDone(outer.getLoc(), "repairs",
               "the loop is not flattened, as it holds a while loop or loads "
               "the same bound of an inner loop in each step");
    outer->removeAttr(kFlattenAttr);
    return recordRewrite(outer, "repairs");
  }
  for (auto inner : outer.getOps<scf::ForOp>()) {
    b.setInsertionPoint(inner);
    clampEnd(b, inner);
  }
}

namespace {
struct GuardFlattening : impl::GuardFlatteningBase<GuardFlattening> {
  void runOnOperation() override {
    // With the Hopper schedule, Triton's loop flattening does not run.
    if (isSchedulable(getOperation()))
      return;
    rewriteEach<scf::ForOp>(getOperation(), [](Builder &b, scf::ForOp loop) {
      if (loop->hasAttr(kFlattenAttr))
        guard(b, loop);
    });
  }
};
} // namespace
} // namespace flagtree::nvidia
