#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_BYPASSEMPTYLOOPS
#include "Passes.h.inc"

/// Whether a product of `loop` may still be running when a step ends.
static bool accumulates(scf::ForOp loop) {
  return llvm::any_of(loop.getYieldedValues(), [&](Value next) {
    auto dot = next.getDefiningOp<tt::DotOp>();
    return dot && dot->getParentOp() == loop;
  });
}

namespace {
struct BypassEmptyLoops : impl::BypassEmptyLoopsBase<BypassEmptyLoops> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || isScheduledByHand(kernel))
      return;
    rewriteEach<scf::ForOp>(kernel, [&](Builder &b, scf::ForOp loop) {
      if (!accumulates(loop) || loop.getUnsignedCmp())
        return;
      Expr runs = Expr(b, loop.getLowerBound()) < loop.getUpperBound();
      if (runs.getConstant())
        return;
      replaceOp(loop, createIf(
                          b, runs, loop.getResultTypes(),
                          [&] { return Values(b.clone(*loop)->getResults()); },
                          [&] { return Values(loop.getInitArgs()); }));
      recordRewrite(kernel);
    });
  }
};
} // namespace
} // namespace flagtree::nvidia
