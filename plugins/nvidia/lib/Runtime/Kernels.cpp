// Loading and launching kernels.

#include "Runtime/Bindings.h"
#include "Runtime/Cuda.h"
#include "flagtree/Python/Launcher.h"

using namespace flagtree;
using namespace flagtree::nvidia;
namespace py = pybind11;

static constexpr int kSharedBytesWithoutOptIn = 48 << 10;
static constexpr uint32_t kMaxPortableCluster = 8;
/// Every Triton kernel ends in pointers to global and to profiling scratch.
static constexpr size_t kScratchArguments = 2;

static auto loadBinary(const std::string &name, const std::string &cubin,
                       int sharedBytes, int device) {
  ensureContext(device);
  Handle module, function;
  check(cuda().cuModuleLoadData(&module, cubin.data()));
  check(cuda().cuModuleGetFunction(&function, module, name.c_str()));
  auto query = [&](FunctionAttribute attribute) {
    int value;
    check(cuda().cuFuncGetAttribute(&value, attribute, function));
    return value;
  };
  if (sharedBytes > kSharedBytesWithoutOptIn) {
    int available;
    check(cuda().cuDeviceGetAttribute(
        &available, DeviceAttribute::MaxSharedMemoryOptIn, device));
    check(cuda().cuFuncSetCacheConfig(function, kCachePreferShared));
    check(cuda().cuFuncSetAttribute(
        function, FunctionAttribute::MaxDynamicSharedBytes,
        available - query(FunctionAttribute::StaticSharedBytes)));
  }
  // Triton counts spills in words.
  return std::tuple(module, function, query(FunctionAttribute::Registers),
                    query(FunctionAttribute::LocalBytes) / 4,
                    query(FunctionAttribute::MaxThreads));
}

static void allowLargeClusters(Handle function) {
  check(cuda().cuFuncSetAttribute(
      function, FunctionAttribute::NonPortableClusterSizeAllowed, 1));
}

static int countActiveClusters(Handle function, uint32_t sharedBytes,
                               uint32_t clusterSize) {
  check(cuda().cuFuncSetAttribute(
      function, FunctionAttribute::MaxDynamicSharedBytes, sharedBytes));
  allowLargeClusters(function);
  LaunchAttribute cluster{LaunchAttribute::ClusterShape, {clusterSize, 1, 1}};
  LaunchConfig config{
      {clusterSize, 1, 1}, {128, 1, 1}, sharedBytes, 0, &cluster, 1};
  int count;
  check(cuda().cuOccupancyMaxActiveClusters(&count, function, &config));
  return count;
}

namespace {
class CudaLauncher : public Launcher {
public:
  /// With `takesScratch`, the signature includes the scratch pointers.
  CudaLauncher(const py::dict &signature, int device, uint32_t threads,
               uint32_t sharedBytes, Grid cluster, bool cooperative,
               bool dependent, bool takesScratch)
      : Launcher(signature, {INT32_MAX / cluster[0], UINT16_MAX / cluster[1],
                             UINT16_MAX / cluster[2]}),
        device(device), threads(threads), sharedBytes(sharedBytes),
        cluster(cluster), takesScratch(takesScratch) {
    if (dependent)
      attributes.push_back(
          {LaunchAttribute::ProgrammaticStreamSerialization, {1}});
    if (cooperative)
      attributes.push_back({LaunchAttribute::Cooperative, {1}});
    if (cluster != Grid{1, 1, 1}) {
      attributes.push_back({LaunchAttribute::ClusterShape,
                            {cluster[0], cluster[1], cluster[2]}});
      attributes.push_back(
          {LaunchAttribute::ClusterScheduling, {kClusterSchedulingSpread}});
    }
  }

private:
  void prepare() override { ensureContext(device); }

  std::optional<uint64_t> locate(py::handle, uint64_t address) override {
    // An empty tensor has no address. Pinned host memory may have another one.
    if (address == 0)
      return 0;
    Status status =
        cuda().cuPointerGetAttribute(&address, kPointerDeviceAddress, address);
    if (status == kInvalidValue)
      return std::nullopt;
    check(status);
    return address;
  }

  void start(Launch &launch) override {
    if (!takesScratch)
      launch.arguments.append(kScratchArguments, 0);
    llvm::SmallVector<void *, 32> addresses;
    for (Slot &slot : launch.arguments)
      addresses.push_back(&slot);
    for (unsigned index : launch.byValue)
      addresses[index] = reinterpret_cast<void *>(launch.arguments[index]);
    LaunchConfig config{{launch.grid[0] * cluster[0],
                         launch.grid[1] * cluster[1],
                         launch.grid[2] * cluster[2]},
                        {threads, 1, 1},
                        sharedBytes,
                        launch.stream.cast<Handle>(),
                        attributes.data(),
                        uint32_t(attributes.size())};
    auto function = launch.function.cast<Handle>();
    if (cluster[0] * cluster[1] * cluster[2] > kMaxPortableCluster)
      allowLargeClusters(function);
    // The call blocks while the stream's queue is full.
    py::gil_scoped_release release;
    check(
        cuda().cuLaunchKernelEx(&config, function, addresses.data(), nullptr));
  }

  int device;
  uint32_t threads, sharedBytes;
  Grid cluster;
  bool takesScratch;
  std::vector<LaunchAttribute> attributes;
};
} // namespace

void nvidia::bindKernels(py::module_ &module) {
  module.def("load_binary", loadBinary,
             py::call_guard<py::gil_scoped_release>());
  module.def("unload_module",
             [](Handle loaded) { check(cuda().cuModuleUnload(loaded)); });
  module.def("count_active_clusters", countActiveClusters);
  using namespace py::literals;
  bindLauncher<CudaLauncher>(module).def(
      py::init<py::dict, int, uint32_t, uint32_t, Grid, bool, bool, bool>(),
      "signature"_a, "device"_a, "threads"_a, "shared_bytes"_a, "cluster"_a,
      "cooperative"_a, "dependent"_a, "takes_scratch"_a);
}
