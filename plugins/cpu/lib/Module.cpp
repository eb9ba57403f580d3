// `flagtree_cpu._native`.

#include "Codegen.h"
#include "Passes/Passes.h"
#include "Runtime/Kernel.h"
#include "Runtime/Threads.h"
#include "flagtree/Python/Compiler.h"
#include "flagtree/Python/Dispatcher.h"

#include "llvm/TargetParser/Host.h"

#include <unistd.h>

using namespace flagtree;
using namespace flagtree::cpu;
namespace py = pybind11;

namespace {
class CpuLauncher : public Launcher {
public:
  explicit CpuLauncher(const py::dict &signature)
      : Launcher(signature, {INT32_MAX, INT32_MAX, INT32_MAX}) {}

private:
  std::optional<uint64_t> locate(py::handle tensor, uint64_t address) override {
    static py::handle isCpu = intern("is_cpu"), base = intern("base");
    py::object answer = py::getattr(tensor, isCpu, py::none());
    // `triton.reinterpret` wraps a tensor. Other objects are taken at their
    // word.
    if (answer.is_none())
      answer =
          py::getattr(py::getattr(tensor, base, py::none()), isCpu, py::none());
    return answer.ptr() == Py_False ? std::nullopt : std::optional(address);
  }

  void start(Launch &launch) override {
    if (uint64_t(launch.grid[0]) * launch.grid[1] >
        uint64_t(INT64_MAX) / launch.grid[2])
      throw py::value_error("the grid must have fewer than 2**63 programs");
    const auto &kernel = launch.function.cast<const Kernel &>();
    std::optional<std::string> failure;
    std::optional<py::error_already_set> interrupt;
    {
      py::gil_scoped_release release;
      failure = kernel.run(launch.arguments.data(), launch.grid, [&] {
        // Python runs its handlers of signals in the main thread alone.
        if (gettid() != getpid())
          return false;
        py::gil_scoped_acquire acquire;
        if (PyErr_CheckSignals() != 0)
          interrupt.emplace();
        return interrupt.has_value();
      });
    }
    if (interrupt)
      throw *interrupt;
    if (failure)
      raiseError("LaunchError", *failure);
  }
};
} // namespace

static std::string printLLVMIR(mlir::ModuleOp module) {
  auto processor = module->getAttrOfType<mlir::StringAttr>(kProcessorAttr);
  return translateToLLVMIR(module, processor ? processor.str() : "");
}

PYBIND11_MODULE(_native, module) {
  bindLowering(module, "lower");
  bindLowering(module, "lower_to_llvm_ir", printLLVMIR);
  module.def("compile_to_object",
             [](const std::string &llvmIR, const std::string &processor) {
               std::string object;
               {
                 py::gil_scoped_release release;
                 object = compileToObject(llvmIR, processor);
               }
               return py::bytes(object);
             });
  module.def("host_features", [] {
    py::set features;
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      if (feature.getValue())
        features.add(feature.getKey().str());
    return features;
  });
  module.def("count_threads", [] {
    findOpenMP();
    return countThreads();
  });
  py::class_<Kernel>(module, "Kernel", py::module_local())
      .def(py::init<std::string, std::string, int64_t>());
  bindLauncher<CpuLauncher>(module).def(py::init<py::dict>());
  bindDispatcher<CpuLauncher>(module);
}
