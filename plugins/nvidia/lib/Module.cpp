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

/// What the launcher takes each step of a plan to lie between.
static auto boundSteps(const std::vector<int64_t> &steps,
                       const std::vector<uint64_t> &arguments,
                       std::array<uint32_t, 3> grid) {
  std::vector<std::pair<int64_t, int64_t>> bounds;
  for (Interval each : evaluate(steps, arguments, grid))
    bounds.push_back({each.least, each.greatest});
  return bounds;
}

PYBIND11_MODULE(_native, module) {
  module.def("rewrite", rewrite);
  module.def("bound_steps", boundSteps);
  bindDevices(module);
  bindKernels(module);
  bindLaunchers(module);
  bindTensorMaps(module);
}
