// Loading kernels.

#include "Runtime/Bindings.h"
#include "Runtime/Cuda.h"

using namespace flagtree;
using namespace flagtree::nvidia;
namespace py = pybind11;

static constexpr int kSharedBytesWithoutOptIn = 48 << 10;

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
  int staticBytes = query(FunctionAttribute::StaticSharedBytes);
  if (staticBytes + sharedBytes > kSharedBytesWithoutOptIn) {
    int available;
    check(cuda().cuDeviceGetAttribute(
        &available, DeviceAttribute::MaxSharedMemoryOptIn, device));
    check(cuda().cuFuncSetCacheConfig(function, kCachePreferShared));
    check(cuda().cuFuncSetAttribute(function,
                                    FunctionAttribute::MaxDynamicSharedBytes,
                                    available - staticBytes));
  }
  // Triton counts spills in words.
  return std::tuple(module, function, query(FunctionAttribute::Registers),
                    query(FunctionAttribute::LocalBytes) / 4,
                    query(FunctionAttribute::MaxThreads));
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

void nvidia::bindKernels(py::module_ &module) {
  module.def("load_binary", loadBinary,
             py::call_guard<py::gil_scoped_release>());
  module.def("unload_module",
             [](Handle loaded) { check(cuda().cuModuleUnload(loaded)); });
  module.def("count_active_clusters", countActiveClusters);
}
