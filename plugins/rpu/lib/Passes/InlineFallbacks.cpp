#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_INLINEFALLBACKS
#include "Passes.h.inc"

template <typename Access>
static void inlineFallback(Builder &b, Access access) {
  if (access.getFallback().empty())
    return;
  Block &fallback = access.getFallback().front();
  auto takeFallback = [&] {
    IRMapping copies;
    if (fallback.getNumArguments())
      copies.map(fallback.getArgument(0), access->getOperand(0));
    for (Operation &op : fallback.without_terminator())
      b.clone(op, copies);
    return llvm::map_to_vector(
        fallback.getTerminator()->getOperands(),
        [&](Value result) { return copies.lookupOrDefault(result); });
  };
  auto takeWindow = [&] {
    Value always = boolean(b, true);
    auto window = cast<Access>(b.cloneWithoutRegions(*access));
    window.getGuardMutable().set(always);
    return Values(window->getResults());
  };
  replaceOp(access,
            isFloat(access->getOperand(0))
                ? createIf(b, access.getGuard(), access->getResultTypes(),
                           takeWindow, takeFallback)
                : takeFallback());
}

namespace {
struct InlineFallbacks : impl::InlineFallbacksBase<InlineFallbacks> {
  void runOnOperation() override {
    rewriteEach<tile::LoadOp>(getOperation(), inlineFallback<tile::LoadOp>);
    rewriteEach<tile::StoreOp>(getOperation(), inlineFallback<tile::StoreOp>);
  }
};
} // namespace
} // namespace flagtree::rpu
