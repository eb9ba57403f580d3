// `flagtree_rpu._native`.

#include "Dialect/Layer0.h"
#include "flagtree/Python/Compiler.h"
#include "flagtree/Python/Launcher.h"

#include <pybind11/stl.h>

using namespace flagtree;
namespace py = pybind11;

/// Those of the launch that this thread is packing, by their slots.
static thread_local std::map<Slot, py::handle> tensors;

namespace {
/// Checks and packs a launch, for Python to hand to the runner.
class RunnerLauncher : public Launcher {
public:
  RunnerLauncher(const py::dict &signature, py::function run)
      : Launcher(signature, {UINT16_MAX, UINT16_MAX, UINT16_MAX}), run(run) {}

private:
  void prepare() override { tensors.clear(); }

  std::optional<uint64_t> locate(py::handle tensor, uint64_t) override {
    if (!py::getattr(tensor, "is_cpu", py::none()).is(py::bool_(true)))
      return std::nullopt;
    Slot slot = reinterpret_cast<Slot>(tensor.ptr());
    tensors[slot] = tensor;
    return slot;
  }

  void start(Launch &launch) override {
    run(launch.function, launch.grid,
        std::vector<Slot>(launch.arguments.begin(), launch.arguments.end()),
        tensors);
  }

  py::function run;
};
} // namespace

PYBIND11_MODULE(_native, module) {
  bindLowering(module, "lower");
  bindLowering(module, "lower_to_source", rpu::printSource);
  bindLauncher<RunnerLauncher>(module).def(py::init<py::dict, py::function>());
}
