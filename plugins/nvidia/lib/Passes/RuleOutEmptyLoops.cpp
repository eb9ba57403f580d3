#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_RULEOUTEMPTYLOOPS
#include "Passes.h.inc"

/// Whether the one product of `loop` may still be running when a step ends, and
/// takes tensor maps. Other loops were measured to lose as often as they gain.
static bool accumulates(scf::ForOp loop) {
  auto dots = loop.getOps<tt::DotOp>();
  return llvm::hasSingleElement(dots) &&
         llvm::is_contained(loop.getYieldedValues(),
                            (*dots.begin()).getResult()) &&
         !loop.getOps<tt::DescriptorLoadOp>().empty();
}

namespace {
struct RuleOutEmptyLoops : impl::RuleOutEmptyLoopsBase<RuleOutEmptyLoops> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || isScheduledByHand(kernel) || isSchedulable(kernel))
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
      recordRewrite(kernel, "empty-loops");
    }
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
