#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_RULEOUTEMPTYLOOPS
#include "Passes.h.inc"

/// Whether a product of `loop` may still be running when a step ends.
static bool accumulates(scf::ForOp loop) {
  return llvm::any_of(loop.getYieldedValues(), [&](Value next) {
    auto dot = next.getDefiningOp<tt::DotOp>();
    return dot && dot->getParentOp() == loop;
  });
}

namespace {
struct RuleOutEmptyLoops : impl::RuleOutEmptyLoopsBase<RuleOutEmptyLoops> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || isScheduledByHand(kernel))
      return;
    SmallVector<std::pair<scf::ForOp, Value>> loops;
    kernel.walk([&](scf::ForOp loop) {
      Builder b(loop.getLoc(), loop);
      if (accumulates(loop) && !loop.getUnsignedCmp() &&
          matchPattern(loop.getLowerBound(), m_Constant()))
        loops.push_back(
            {loop, Expr(b, loop.getLowerBound()) < loop.getUpperBound()});
    });
    LaunchPlan plan(kernel);
    for (auto [loop, runs] : loops) {
      // One empty loop in one program would cost a launch its best variant.
      if (matchPattern(runs, m_Constant()) || !plan.isFixed(runs))
        continue;
      plan.require(runs);
      Builder b(loop.getLoc(), loop);
      // This changes nothing, and survives LLVM where an assumption does not.
      loop.setUpperBound(
          Expr(b, loop.getUpperBound()).max(Expr(b, loop.getLowerBound()) + 1));
      recordRewrite(kernel);
    }
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
