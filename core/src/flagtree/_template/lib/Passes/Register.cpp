#include "Passes/Passes.h"
#include "flagtree/Plugin.h"

namespace flagtree::vendor {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::vendor

void flagtree::registerPlugin(mlir::DialectRegistry &registry) {
  registerLowering(registry);
  vendor::registerPasses();
  registry.insert<vendor::ChipDialect>();
}
