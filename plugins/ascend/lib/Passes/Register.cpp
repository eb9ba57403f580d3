#include "Passes/Passes.h"
#include "flagtree/Plugin.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"

void recordFact(Operation *kernel, StringRef name, Attribute value) {
  Operation *module = kernel->getParentOp();
  NamedAttrList facts(module->getAttrOfType<DictionaryAttr>(kFactsAttr));
  facts.set(name, value);
  module->setAttr(kFactsAttr, facts.getDictionary(module->getContext()));
}
} // namespace flagtree::ascend

void flagtree::registerPlugin(DialectRegistry &registry) {
  registerLowering(registry);
  ascend::registerPasses();
  ascend::registerVendorDialects(registry);
}
