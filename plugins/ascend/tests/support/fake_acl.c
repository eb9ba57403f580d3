// A test double of CANN's runtime. It prints each call, and fails the function
// that FAKE_ACL_FAILS names. Huawei's own header declares what it defines.

#include "acl/acl_rt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kError = 507000, kDevices = 2 };
static _Thread_local int32_t current = -1;

static int fails(const char *function) {
  const char *name = getenv("FAKE_ACL_FAILS");
  return name && strcmp(name, function) == 0;
}

#define ENTER(FORMAT, ...)                                                     \
  printf("%s" FORMAT "\n", __func__, ##__VA_ARGS__);                           \
  fflush(stdout);                                                              \
  if (fails(__func__))                                                         \
  return kError

const char *aclGetRecentErrMsg() { return "as the test asked"; }

const char *aclrtGetSocName() { return fails(__func__) ? NULL : "Ascend910B4"; }

aclError aclrtGetDevice(int32_t *device) {
  *device = current;
  return current < 0 ? kError : ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
  ENTER(" %d", device);
  current = device;
  return device < kDevices ? ACL_SUCCESS : kError;
}

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute,
                            int64_t *value) {
  // Not what the table of chips says, so that the two cannot be confused.
  *value = attribute == ACL_DEV_ATTR_CUBE_CORE_NUM     ? 7
           : attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? 14
                                                       : -1;
  return fails(__func__) || device >= kDevices ? kError : ACL_SUCCESS;
}

aclError aclrtBinaryLoadFromData(const void *data, size_t length,
                                 const aclrtBinaryLoadOptions *options,
                                 aclrtBinHandle *binary) {
  const char *kind = "unknown";
  for (size_t i = 0; i < options->numOpt; ++i) {
    aclrtBinaryLoadOption option = options->options[i];
    if (option.type == ACL_RT_BINARY_LOAD_OPT_MAGIC &&
        option.value.magic == ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE)
      kind = "vector";
    else if (option.type == ACL_RT_BINARY_LOAD_OPT_MAGIC &&
             option.value.magic == ACL_RT_BINARY_MAGIC_ELF_AICORE)
      kind = "mixed";
    else if (option.type != ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD ||
             option.value.isLazyLoad)
      return kError;
  }
  ENTER(" %.*s %s", (int)length, (const char *)data, kind);
  *binary = (aclrtBinHandle)(uintptr_t)(0xB0 + current);
  return ACL_SUCCESS;
}

aclError aclrtBinaryGetFunction(const aclrtBinHandle binary, const char *name,
                                aclrtFuncHandle *function) {
  ENTER(" %p %s", binary, name);
  *function = (aclrtFuncHandle)((uintptr_t)binary + 0x40);
  return ACL_SUCCESS;
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binary) {
  ENTER(" %p", binary);
  return ACL_SUCCESS;
}

aclError aclrtGetHardwareSyncAddr(void **address) {
  ENTER("");
  *address = (void *)(uintptr_t)(0xFF750 + current);
  return ACL_SUCCESS;
}

aclError aclrtMalloc(void **address, size_t size, aclrtMemMallocPolicy policy) {
  static uintptr_t count;
  ENTER(" %zu", size);
  *address = (void *)(++count << 40);
  return policy == ACL_MEM_MALLOC_HUGE_FIRST ? ACL_SUCCESS : kError;
}

aclError aclrtMemsetAsync(void *address, size_t room, int32_t value,
                          size_t count, aclrtStream stream) {
  ENTER(" %p %d %zu on %p", address, value, count, stream);
  return count <= room ? ACL_SUCCESS : kError;
}

aclError aclrtLaunchKernelWithHostArgs(aclrtFuncHandle function,
                                       uint32_t blocks, aclrtStream stream,
                                       aclrtLaunchKernelCfg *config,
                                       void *arguments, size_t size,
                                       aclrtPlaceHolderInfo *placeholders,
                                       size_t count) {
  char bytes[2 * size + 1];
  for (size_t i = 0; i < size; ++i)
    sprintf(bytes + 2 * i, "%02x", ((unsigned char *)arguments)[i]);
  ENTER(" %p x%u on %p %s", function, blocks, stream, bytes);
  return config || placeholders || count ? kError : ACL_SUCCESS;
}
