// `flagtree_cpu._native`.

#include "Codegen.h"
#include "Passes/Passes.h"
#include "Runtime/Kernel.h"
#include "Runtime/Processor.h"
#include "Runtime/Threads.h"
#include "Sanitizer/Monitor.h"
#include "SanitizerModule.h"
#include "flagtree/Python/Compiler.h"
#include "flagtree/Python/Dispatcher.h"

#include <unistd.h>

using namespace flagtree;
using namespace flagtree::cpu;
namespace py = pybind11;

/// While `torch.profiler` records, a range that has begun. Otherwise null.
static py::object enterProfiler(const std::string &name) {
  static py::handle module = intern("torch.autograd.profiler"),
                    flag = intern("_is_profiler_enabled");
  py::handle profiler = PyDict_GetItem(PyImport_GetModuleDict(), module.ptr());
  if (!profiler || py::getattr(profiler, flag, py::none()).ptr() != Py_True)
    return {};
  py::object range = profiler.attr("record_function")(name);
  range.attr("__enter__")();
  return range;
}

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
    // The host has no streams, so a sanitized kernel's monitor takes that
    // place.
    Observer *observer =
        kernel.needsObserver() ? &launch.stream.cast<Monitor &>() : nullptr;
    py::object range = enterProfiler(kernel.getName());
    std::optional<std::string> failure;
    std::optional<py::error_already_set> interrupt;
    {
      py::gil_scoped_release release;
      auto isInterrupted = [&] {
        // Python runs its handlers of signals in the main thread alone.
        if (gettid() != getpid())
          return false;
        py::gil_scoped_acquire acquire;
        if (PyErr_CheckSignals() != 0)
          interrupt.emplace();
        return interrupt.has_value();
      };
      failure = kernel.run(launch.arguments.data(), launch.grid, isInterrupted,
                           observer);
    }
    if (range)
      range.attr("__exit__")(py::none(), py::none(), py::none());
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
                 object = generateCode(llvmIR, processor, /*asAssembly=*/false);
               }
               return py::bytes(object);
             });
  module.def("compile_to_assembly",
             [](const std::string &llvmIR, const std::string &processor) {
               return generateCode(llvmIR, processor, /*asAssembly=*/true);
             });
  module.def("host_features", [] {
    py::set features;
    for (const auto &feature : getHostFeatures())
      features.add(feature.getKey().str());
    return features;
  });
  module.def("count_threads", [] {
    findOpenMP();
    return countThreads();
  });
  py::class_<Kernel>(module, "Kernel", py::module_local())
      .def(py::init<std::string, std::string, int64_t>());
  bindMonitor(module);
  bindLauncher<CpuLauncher>(module).def(py::init<py::dict>());
  bindDispatcher<CpuLauncher>(module);
}
