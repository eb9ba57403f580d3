// `flagtree_ascend._native`.

#include "Runtime/Bindings.h"
#include "flagtree/Python/Compiler.h"

using namespace flagtree;

PYBIND11_MODULE(_native, module) {
  bindLowering(module, "lower");
  ascend::bindDevices(module);
  ascend::bindLaunchers(module);
}
