#include "Runtime/Acl.h"

#include <dlfcn.h>
#include <optional>
#include <stdexcept>

namespace flagtree::ascend {

static std::optional<Acl> runtime;

void loadRuntime(const std::string &path) {
  if (runtime)
    return;
  void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    throw std::runtime_error(dlerror());
  Acl functions;
#define FLAGTREE_FIND(RESULT, NAME, ...)                                       \
  functions.NAME =                                                             \
      reinterpret_cast<decltype(Acl::NAME)>(dlsym(library, #NAME));            \
  if (!functions.NAME)                                                         \
    throw std::runtime_error(path + " lacks " #NAME ": this CANN is too old");
  FLAGTREE_ACL_FUNCTIONS(FLAGTREE_FIND)
#undef FLAGTREE_FIND
  runtime = functions;
}

const Acl &acl() {
  if (!runtime)
    throw std::runtime_error("CANN's runtime is not loaded");
  return *runtime;
}

void check(Status status, const char *function) {
  if (status == 0)
    return;
  const char *detail = acl().aclGetRecentErrMsg();
  throw std::runtime_error(std::string(function) + " failed with ACL error " +
                           std::to_string(status) +
                           (detail ? std::string(": ") + detail : ""));
}

DeviceScope::DeviceScope(int32_t device) {
  // A thread that has not used the runtime yet has no device.
  int32_t current = -1;
  if (acl().aclrtGetDevice(&current) == 0) {
    if (current == device)
      return;
    previous = current;
  }
  FLAGTREE_ACL(aclrtSetDevice, device);
}

DeviceScope::~DeviceScope() {
  if (previous >= 0)
    acl().aclrtSetDevice(previous);
}

} // namespace flagtree::ascend
