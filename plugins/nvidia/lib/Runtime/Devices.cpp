#include "Runtime/Bindings.h"
#include "Runtime/Cuda.h"

namespace py = pybind11;

void flagtree::nvidia::bindDevices(py::module_ &module) {
  module.def("load_driver", loadDriver);
  module.def("count_devices", [] {
    int count;
    check(cuda().cuDeviceGetCount(&count));
    return count;
  });
  module.def("get_current_device", [] {
    int device;
    ensureContext(0);
    check(cuda().cuCtxGetDevice(&device));
    return device;
  });
  module.def("set_current_device", [](int device) {
    check(cuda().cuCtxSetCurrent(0));
    ensureContext(device);
  });
  module.def("get_device_name", [](int device) {
    char name[256];
    check(cuda().cuDeviceGetName(name, sizeof(name), device));
    return std::string(name);
  });
  module.def("get_device_attribute", [](int attribute, int device) {
    int value;
    check(cuda().cuDeviceGetAttribute(&value, DeviceAttribute(attribute),
                                      device));
    return value;
  });
  module.def("set_printf_fifo_size", [](int64_t size) {
    if (size < 0)
      throw py::value_error("fifo size must be non-negative");
    ensureContext(0);
    // Once a kernel has printed, even setting the same size is an error.
    size_t current;
    check(cuda().cuCtxGetLimit(&current, kLimitPrintfFifoSize));
    if (current != size_t(size))
      check(cuda().cuCtxSetLimit(kLimitPrintfFifoSize, size));
  });
}
