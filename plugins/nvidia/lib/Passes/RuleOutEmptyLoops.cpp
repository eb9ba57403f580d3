#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_RULEOUTEMPTYLOOPS
#include "Passes.h.inc"

/// Whether `loop` has TMA loads and a single dot, which may still be running
/// when an iteration ends. Other loops were measured to lose from this pass as
/// often as they gain.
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
      // The condition must be the same in all programs. Otherwise one program
      // with an empty loop would send the whole launch to a slower variant.
      if (matchPattern(runs, m_Constant()) || !plan.isFixed(runs))
        continue;
      plan.require(runs);
      Builder b(loop.getLoc(), loop);
      // The launcher's check makes this `max` a no-op. Unlike an assumption, it
      // survives LLVM and reaches ptxas.
      loop.setUpperBound(
          Expr(b, loop.getUpperBound()).max(Expr(b, loop.getLowerBound()) + 1));
      recordRewrite(kernel, "empty-loops");
    }
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
