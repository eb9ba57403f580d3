// `flagtree_nvidia._native`.

#include "Passes/Passes.h"
#include "Runtime/Bindings.h"
#include "flagtree/Python/Compiler.h"

using namespace flagtree;
using namespace flagtree::nvidia;

PYBIND11_MODULE(_native, module) {
  module.def(
      "rewrite", [](const std::string &ttir, const std::string &pipeline) {
        return compileText(ttir, pipeline, [](mlir::ModuleOp result) {
          return result->removeAttr(kRewrittenAttr) ? printModule(result) : "";
        });
      });
  bindDevices(module);
  bindKernels(module);
  bindTensorMaps(module);
}
