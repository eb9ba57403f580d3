#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_INLINEFALLBACKS
#include "flagtree/Transforms/Passes.h.inc"

template <typename Access>
static void inlineFallback(Builder &b, Access access, bool gathersIntegers) {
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
            !gathersIntegers || isFloat(access->getOperand(0))
                ? createIf(b, access.getGuard(), access->getResultTypes(),
                           takeWindow, takeFallback)
                : takeFallback());
}

/// After this pass, a kernel's own gathers look like those of fallbacks.
static void remarkLaneByLane(Operation *op, bool gathersIntegers) {
  if (gathersIntegers && isa<tile::LoadOp>(op) && !isFloat(op->getResult(0)))
    remarkDeclined(op->getLoc(), "vectors",
                   "the load goes one element at a time, as the chip has no "
                   "vectors of integers");
  else if (isa<tile::GatherOp, tile::ScatterOp>(op) &&
           isTile(op->getOperand(0)) && !isInFallback(op))
    remarkDeclined(op->getLoc(), "vectors",
                   "the " + describeAccess(op) + " goes one lane at a time");
}

namespace {
struct InlineFallbacks : impl::InlineFallbacksBase<InlineFallbacks> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](Builder &b, auto access) {
      inlineFallback(b, access, gatherIntegers);
    };
    getOperation()->walk(
        [&](Operation *op) { remarkLaneByLane(op, gatherIntegers); });
    rewriteEach<tile::LoadOp>(getOperation(), rewrite);
    rewriteEach<tile::StoreOp>(getOperation(), rewrite);
  }
};
} // namespace
} // namespace flagtree
