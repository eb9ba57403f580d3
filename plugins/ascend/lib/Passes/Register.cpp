#include "Passes/Passes.h"
#include "flagtree/Plugin.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::ascend

void flagtree::registerPlugin(DialectRegistry &registry) {
  registerLowering(registry);
  ascend::registerPasses();
  ascend::registerVendorDialects(registry);
}
