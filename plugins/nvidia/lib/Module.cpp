// `flagtree_nvidia._native`.

#include "Dialect/TTGIR.h"
#include "Passes/Passes.h"
#include "Runtime/Bindings.h"
#include "Runtime/ReadPlan.h"
#include "flagtree/Python/Compiler.h"

using namespace flagtree;
using namespace flagtree::nvidia;

/// Empty if no pass changed `module`, so that Triton can keep its own.
static std::string printIfRewritten(mlir::ModuleOp module) {
  return module->removeAttr(kRewrittenAttr) ? printModule(module) : "";
}

/// The interval that the launcher computes for each instruction of a plan.
static auto boundSteps(const pybind11::dict &plan,
                       const std::vector<uint64_t> &arguments,
                       std::array<uint32_t, 3> grid) {
  std::vector<std::pair<int64_t, int64_t>> bounds;
  for (Interval each : evaluate(readPlan(plan).steps, arguments, grid))
    bounds.push_back({each.least, each.greatest});
  return bounds;
}

PYBIND11_MODULE(_native, module) {
  auto *ttgir = new mlir::DialectRegistry();
  ttg::registerTTGIRDialects(*ttgir);
  bindLowering(module, "run_passes", printModule);
  bindLowering(module, "rewrite_ttir", printIfRewritten);
  bindLowering(module, "rewrite_ttgir", printIfRewritten, ttgir);
  module.def("bound_steps", boundSteps);
  bindCubins(module);
  bindDevices(module);
  bindKernels(module);
  bindLaunchers(module);
  bindTensorMaps(module);
}
