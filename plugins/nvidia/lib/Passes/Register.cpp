#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Offsets/Passes.h"
#include "flagtree/Plugin.h"

namespace flagtree::nvidia {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::nvidia

void flagtree::registerPlugin(mlir::DialectRegistry &registry) {
  tt::registerTTIRDialects(registry);
  registerOffsetPasses();
  nvidia::registerPasses();
}
