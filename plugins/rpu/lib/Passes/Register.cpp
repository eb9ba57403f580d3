#include "Passes/Passes.h"
#include "flagtree/Plugin.h"

namespace flagtree::rpu {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::rpu

void flagtree::registerPlugin(mlir::DialectRegistry &registry) {
  registerLowering(registry);
  rpu::registerPasses();
  registry.insert<rpu::RPUDialect>();
}
