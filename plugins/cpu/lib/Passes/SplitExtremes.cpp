#include "Passes/Passes.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"
#include "flagtree/Transforms/Extremes.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_SPLITEXTREMES
#include "Passes.h.inc"

/// Along fewer elements, a second pass costs more than the shuffles it saves.
static constexpr int64_t kLeastLength = 128;

namespace {
struct SplitExtremes : impl::SplitExtremesBase<SplitExtremes> {
  void runOnOperation() override {
    rewriteEach<tile::ReduceOp>(
        getOperation(), [](Builder &b, tile::ReduceOp op) {
          if (op.getInputs().size() == 2 &&
              getShape(op.getInputs()[0])[op.getAxis()] >= kLeastLength)
            simplifyExtremum(b, op, /*isInOrder=*/true);
        });
  }
};
} // namespace
} // namespace flagtree::cpu
