// Asking about devices, and loading binaries onto them.

#include "Runtime/Acl.h"
#include "Runtime/Bindings.h"
#include "Runtime/TaskQueue.h"

using namespace flagtree::ascend;
namespace py = pybind11;

static std::pair<int64_t, int64_t> countCores(int device) {
  int64_t cube, vector;
  FLAGTREE_ACL(aclrtGetDeviceInfo, device, DeviceAttribute::CubeCores, &cube);
  FLAGTREE_ACL(aclrtGetDeviceInfo, device, DeviceAttribute::VectorCores,
               &vector);
  return {cube, vector};
}

static std::string getSocName() {
  const char *name = acl().aclrtGetSocName();
  check(name ? 0 : -1, "aclrtGetSocName");
  return name;
}

/// Returns the handle of the kernel.
static Handle loadBinary(const std::string &name, std::string_view binary,
                         bool isMixed, int device) {
  DeviceScope scope(device);
  LoadOption each[] = {
      {LoadOption::Lazy, {0}},
      {LoadOption::Magic, {isMixed ? kMixedMagic : kVectorMagic}}};
  LoadOptions options{each, std::size(each)};
  Handle loaded, function;
  FLAGTREE_ACL(aclrtBinaryLoadFromData, binary.data(), binary.size(), &options,
               &loaded);
  try {
    FLAGTREE_ACL(aclrtBinaryGetFunction, loaded, name.c_str(), &function);
  } catch (const std::runtime_error &) {
    acl().aclrtBinaryUnLoad(loaded);
    throw;
  }
  return function;
}

void flagtree::ascend::bindDevices(py::module_ &module) {
  module.def("load_runtime", loadRuntime);
  module.def("has_task_queue", hasTaskQueue);
  module.def("get_soc_name", getSocName);
  module.def("count_cores", countCores);
  module.def("load_binary", loadBinary,
             py::call_guard<py::gil_scoped_release>());
}
