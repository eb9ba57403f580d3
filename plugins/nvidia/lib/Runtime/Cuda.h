// The part of the CUDA driver API that we use, loaded at run time. The tests
// run it against a test double that is built with NVIDIA's own header.

#ifndef FLAGTREE_NVIDIA_RUNTIME_CUDA_H
#define FLAGTREE_NVIDIA_RUNTIME_CUDA_H

#include <cstddef>
#include <cstdint>
#include <string>

namespace flagtree::nvidia {

using Status = int;
/// A context, module, function or stream.
using Handle = uintptr_t;

constexpr Status kInvalidValue = 1;
constexpr int kPointerDeviceAddress = 3;
constexpr int kLimitPrintfFifoSize = 1;
constexpr int kCachePreferShared = 1;
constexpr int kClusterSchedulingSpread = 1;
constexpr int kL2Promotion128Bytes = 2;

enum class DeviceAttribute { Multiprocessors = 16, MaxSharedMemoryOptIn = 97 };

enum class FunctionAttribute {
  MaxThreads = 0,
  StaticSharedBytes = 1,
  LocalBytes = 3,
  Registers = 4,
  MaxDynamicSharedBytes = 8,
  NonPortableClusterSizeAllowed = 14,
};

struct LaunchAttribute {
  enum Id {
    Cooperative = 2,
    ClusterShape = 4,
    ClusterScheduling = 5,
    ProgrammaticStreamSerialization = 6,
  };
  Id id;
  alignas(8) uint32_t value[16];
};

struct LaunchConfig {
  uint32_t grid[3], block[3], sharedBytes;
  Handle stream;
  const LaunchAttribute *attributes;
  uint32_t attributeCount;
};

struct alignas(128) TensorMap {
  uint64_t words[16];
};

// clang-format off
#define FLAGTREE_CUDA_FUNCTIONS(F)                                             \
  F(cuInit, unsigned)                                                          \
  F(cuDriverGetVersion, int *)                                                 \
  F(cuGetErrorString, Status, const char **)                                   \
  F(cuDeviceGetCount, int *)                                                   \
  F(cuDeviceGetName, char *, int, int)                                         \
  F(cuDeviceGetAttribute, int *, DeviceAttribute, int)                         \
  F(cuDevicePrimaryCtxRetain, Handle *, int)                                   \
  F(cuCtxGetCurrent, Handle *)                                                 \
  F(cuCtxSetCurrent, Handle)                                                   \
  F(cuCtxGetDevice, int *)                                                     \
  F(cuCtxGetLimit, size_t *, int)                                              \
  F(cuCtxSetLimit, int, size_t)                                                \
  F(cuModuleLoadData, Handle *, const void *)                                  \
  F(cuModuleUnload, Handle)                                                    \
  F(cuModuleGetFunction, Handle *, Handle, const char *)                       \
  F(cuFuncGetAttribute, int *, FunctionAttribute, Handle)                      \
  F(cuFuncSetAttribute, Handle, FunctionAttribute, int)                        \
  F(cuFuncSetCacheConfig, Handle, int)                                         \
  F(cuPointerGetAttribute, void *, int, uint64_t)                              \
  F(cuStreamGetCaptureInfo_v2, Handle, int *, uint64_t *, void *, void *,      \
    void *)                                                                    \
  F(cuLaunchKernelEx, const LaunchConfig *, Handle, void **, void **)          \
  F(cuOccupancyMaxActiveClusters, int *, Handle, const LaunchConfig *)         \
  F(cuTensorMapEncodeTiled, TensorMap *, int, uint32_t, uint64_t,              \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    int, int, int, int)                                                        \
  F(cuTensorMapEncodeIm2col, TensorMap *, int, uint32_t, uint64_t,             \
    const uint64_t *, const uint64_t *, const int *, const int *, uint32_t,    \
    uint32_t, const uint32_t *, int, int, int, int)
// clang-format on

struct Cuda {
#define FLAGTREE_DECLARE(NAME, ...) Status (*NAME)(__VA_ARGS__);
  FLAGTREE_CUDA_FUNCTIONS(FLAGTREE_DECLARE)
#undef FLAGTREE_DECLARE
};

/// Loads the driver library at `path`, unless one is loaded. This and all below
/// throw `std::runtime_error` on failure.
void loadDriver(const std::string &path);

/// The loaded driver, initialised on first use.
const Cuda &cuda();

void check(Status status);

/// Makes the primary context of `device` current, if this thread has none.
void ensureContext(int device);

void allowLargeClusters(Handle function);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_CUDA_H
