// `flagtree_nvidia._native`.

#include "Passes/Passes.h"
#include "Runtime/Bindings.h"
#include "flagtree/Python/Compiler.h"

using namespace flagtree;
using namespace flagtree::nvidia;

/// Returns the text, or none if nothing changed, and the launch plan.
static auto rewrite(const std::string &ttir, const std::string &pipeline) {
  std::map<std::string, std::vector<int64_t>> plan;
  std::string text = compileText(ttir, pipeline, [&](mlir::ModuleOp module) {
    for (mlir::NamedAttribute entry : module->getAttrDictionary()) {
      llvm::StringRef name = entry.getName();
      auto numbers = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(entry.getValue());
      if (!numbers || !name.consume_front(kPlanPrefix))
        continue;
      plan[name.str()] = numbers.asArrayRef();
      module->removeAttr(entry.getName());
    }
    return plan.erase("rewritten") ? printModule(module) : "";
  });
  return std::pair(text, plan);
}

PYBIND11_MODULE(_native, module) {
  module.def("rewrite", rewrite);
  bindDevices(module);
  bindKernels(module);
  bindLaunchers(module);
  bindTensorMaps(module);
}
