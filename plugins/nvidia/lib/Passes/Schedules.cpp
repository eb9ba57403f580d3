// What Triton's own schedulers will do with a kernel.

#include "Passes/Passes.h"

using namespace mlir;
using namespace flagtree;

static bool holdsAny(Operation *root, function_ref<bool(Operation *)> matches) {
  return root
      ->walk([&](Operation *op) {
        return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool nvidia::isScheduledByHand(Operation *root) {
  return holdsAny(root, [](Operation *op) {
    return op->hasAttr("tt.warp_specialize") || op->hasAttr("tt.flatten");
  });
}

bool nvidia::holdsScheduledCode(Operation *root) {
  return isScheduledByHand(root) || holdsAny(root, [](Operation *op) {
           return isa<tt::DotOp, tt::DotScaledOp, tt::CallOp>(op) ||
                  op->getName().stripDialect().contains("descriptor") ||
                  op->hasAttr("tt.num_stages");
         });
}
