#include "Runtime/Cuda.h"

#include <dlfcn.h>
#include <optional>
#include <stdexcept>

namespace flagtree::nvidia {

static std::optional<Cuda> driver;

void loadDriver(const std::string &path) {
  if (driver)
    return;
  void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    throw std::runtime_error(dlerror());
  Cuda functions;
#define FLAGTREE_FIND(NAME, ...)                                               \
  functions.NAME =                                                             \
      reinterpret_cast<decltype(Cuda::NAME)>(dlsym(library, #NAME));           \
  if (!functions.NAME)                                                         \
    throw std::runtime_error(path + " lacks " #NAME                            \
                                    ": it is older than CUDA 12");
  FLAGTREE_CUDA_FUNCTIONS(FLAGTREE_FIND)
#undef FLAGTREE_FIND
  driver = functions;
}

const Cuda &cuda() {
  [[maybe_unused]] static const bool initialized = [] {
    if (!driver)
      throw std::runtime_error("the CUDA driver library is not loaded");
    check(driver->cuInit(0));
    return true;
  }();
  return *driver;
}

void check(Status status) {
  if (status == 0)
    return;
  const char *text = nullptr;
  driver->cuGetErrorString(status, &text);
  // Programs look for stock Triton's prefix.
  throw std::runtime_error(std::string("Triton Error [CUDA]: ") +
                           (text ? text : "unknown error"));
}

void ensureContext(int device) {
  Handle context;
  check(cuda().cuCtxGetCurrent(&context));
  if (context)
    return;
  check(cuda().cuDevicePrimaryCtxRetain(&context, device));
  check(cuda().cuCtxSetCurrent(context));
}

void allowLargeClusters(Handle function) {
  check(cuda().cuFuncSetAttribute(
      function, FunctionAttribute::NonPortableClusterSizeAllowed, 1));
}

} // namespace flagtree::nvidia
