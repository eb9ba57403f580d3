#include "Analysis/Schedules.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Queries.h"

using namespace mlir;
using namespace flagtree;

bool nvidia::mayWrite(Operation *op) {
  if (isa<tt::InlineAsmOp, tt::ExternOp>(op))
    return op->getAttr("pure") != BoolAttr::get(op->getContext(), true);
  return !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
         !isMemoryEffectFree(op) && !hasSingleEffect<MemoryEffects::Read>(op) &&
         op->getName().getStringRef() != "llvm.intr.assume";
}

bool nvidia::mayAskForBlock(Operation *op) {
  if (auto assembly = dyn_cast<tt::InlineAsmOp>(op))
    return mayWrite(op) || assembly.getAsmString().contains('%');
  return isa<tt::CallOp, tt::PrintOp, tt::AssertOp, tt::MakeDescriptorOp,
             tt::GridWaitOp, tt::GridLaunchDependentsOp>(op) ||
         (isa<tt::ExternOp>(op) && op->getNumOperands() == 0);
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
