// The part of CANN's runtime that we use, loaded at run time. A test checks
// these declarations against Huawei's headers.

#ifndef FLAGTREE_ASCEND_RUNTIME_ACL_H
#define FLAGTREE_ASCEND_RUNTIME_ACL_H

#include <cstddef>
#include <cstdint>
#include <string>

namespace flagtree::ascend {

using Status = int;
/// A binary, function, stream or address on the device.
using Handle = uintptr_t;

constexpr uint32_t kVectorMagic = 0x41415246, kMixedMagic = 0x43554245;

enum class Allocation { HugePagesFirst = 0 };
enum class DeviceAttribute { CubeCores = 102, VectorCores = 201 };

struct LoadOption {
  enum Type { Lazy = 1, Magic = 2 };
  Type type;
  uint32_t value[4];
};

struct LoadOptions {
  LoadOption *options;
  size_t count;
};

// clang-format off
#define FLAGTREE_ACL_FUNCTIONS(F)                                              \
  F(const char *, aclGetRecentErrMsg, void)                                    \
  F(const char *, aclrtGetSocName, void)                                       \
  F(Status, aclrtGetDevice, int32_t *)                                         \
  F(Status, aclrtSetDevice, int32_t)                                           \
  F(Status, aclrtGetDeviceInfo, uint32_t, DeviceAttribute, int64_t *)          \
  F(Status, aclrtBinaryLoadFromData, const void *, size_t,                     \
    const LoadOptions *, Handle *)                                             \
  F(Status, aclrtBinaryGetFunction, Handle, const char *, Handle *)            \
  F(Status, aclrtBinaryUnLoad, Handle)                                         \
  F(Status, aclrtGetHardwareSyncAddr, Handle *)                                \
  F(Status, aclrtMalloc, Handle *, size_t, Allocation)                         \
  F(Status, aclrtMemsetAsync, Handle, size_t, int32_t, size_t, Handle)         \
  F(Status, aclrtLaunchKernelWithHostArgs, Handle, uint32_t, Handle, void *,   \
    void *, size_t, void *, size_t)
// clang-format on

struct Acl {
#define FLAGTREE_DECLARE(RESULT, NAME, ...) RESULT (*NAME)(__VA_ARGS__);
  FLAGTREE_ACL_FUNCTIONS(FLAGTREE_DECLARE)
#undef FLAGTREE_DECLARE
};

/// Loads the library at `path`, unless one is loaded. This and all below throw
/// `std::runtime_error` on failure.
void loadRuntime(const std::string &path);

/// The loaded library, which torch_npu has initialised.
const Acl &acl();

void check(Status status, const char *function);
#define FLAGTREE_ACL(NAME, ...) check(acl().NAME(__VA_ARGS__), #NAME)

/// Makes `device` current on this thread while it lives.
class DeviceScope {
public:
  explicit DeviceScope(int32_t device);
  ~DeviceScope();

private:
  /// -1 if there is none to go back to.
  int32_t previous = -1;
};

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_RUNTIME_ACL_H
