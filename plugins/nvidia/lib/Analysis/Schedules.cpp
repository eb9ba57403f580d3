#include "Analysis/Schedules.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Queries.h"

using namespace mlir;
using namespace flagtree;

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
