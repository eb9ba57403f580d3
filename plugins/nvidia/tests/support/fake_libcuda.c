// A test double of the CUDA driver, with two devices. It is built with NVIDIA's
// own header, so it also checks the launcher's declarations. It runs no kernel:
// it prints each call that matters as a line of JSON.

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REPORT(...) (printf(__VA_ARGS__), fflush(stdout), CUDA_SUCCESS)

// The context of device `n` is `n + 1`.
static __thread intptr_t context;

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) {
  const char *given = getenv("DRIVER_VERSION");
  return *version = given ? atoi(given) : 13020, CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult error, const char **text) {
  return *text = "planted error", CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) { return *count = 2, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return strcpy(name, "NVIDIA H100 PCIe"), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return *value = device == 0 ? 9 : 8, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return *value = 0, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return *value = device == 0 ? 77 : 0, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return *value = 232448, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
    return *value = 32, CUDA_SUCCESS;
  default:
    return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *primary, CUdevice device) {
  return *primary = (CUcontext)(intptr_t)(device + 1), CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext *current) {
  return *current = (CUcontext)context, CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext current) {
  return context = (intptr_t)current, CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice *device) {
  return *device = context - 1, CUDA_SUCCESS;
}
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

// A module and its function are the context that loaded them.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  *module = (CUmodule)context;
  return memcmp(image, "\177ELF", 4) ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule module) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return *function = (CUfunction)module, CUDA_SUCCESS;
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction function) {
  return *value =
             attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0,
         CUDA_SUCCESS;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  return CUDA_SUCCESS;
}
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  return CUDA_SUCCESS;
}
CUresult cuOccupancyMaxActiveClusters(int *count, CUfunction function,
                                      const CUlaunchConfig *config) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

// Addresses below 4096 stand for host memory.
CUresult cuPointerGetAttribute(void *result, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  *(CUdeviceptr *)result = address;
  return attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && address >= 4096
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

// From 1000, a stream is being captured. Its thousands number the graph.
CUresult cuStreamGetCaptureInfo_v2(CUstream stream,
                                   CUstreamCaptureStatus *status,
                                   cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, size_t *count) {
  *id = (intptr_t)stream / 1000;
  *status =
      *id ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

static void printAttribute(const CUlaunchAttribute *attribute) {
  const CUlaunchAttributeValue *value = &attribute->value;
  if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    printf("\"cooperative\": %d, ", value->cooperative);
  if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    printf("\"dependent\": %d, ",
           value->programmaticStreamSerializationAllowed);
  if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    printf("\"cluster\": %u, ",
           value->clusterDim.x * value->clusterDim.y * value->clusterDim.z);
}

// ARGUMENT_BYTES lists the size of each argument, which the real driver reads
// from the binary.
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **arguments, void **extra) {
  if ((intptr_t)function != context || config->gridDimZ == 13)
    return CUDA_ERROR_INVALID_HANDLE;
  printf("{\"device\": %d, \"grid\": [%u, %u, %u], \"threads\": %u, "
         "\"stream\": %ld, ",
         (int)context - 1, config->gridDimX, config->gridDimY, config->gridDimZ,
         config->blockDimX * config->blockDimY * config->blockDimZ,
         (long)config->hStream);
  for (unsigned i = 0; i < config->numAttrs; ++i)
    printAttribute(&config->attrs[i]);
  printf("\"arguments\": \"");
  for (char *sizes = getenv("ARGUMENT_BYTES"); sizes && *sizes; ++arguments)
    for (long size = strtol(sizes, &sizes, 10), i = 0; i < size; ++i)
      printf("%02x", ((unsigned char *)*arguments)[i]);
  return REPORT("\"}\n");
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  // The header asks for nested dimensions, which real drivers do not check.
  for (unsigned dim = 1; getenv("STRICT_STRIDES") && dim + 1 < rank; ++dim)
    if (strides[dim] < strides[dim - 1] * sizes[dim])
      return (void)REPORT("\"refused\"\n"), CUDA_ERROR_INVALID_VALUE;
  memset(map, 0xab, sizeof(*map));
  return REPORT("{\"half\": %d, \"address\": %ld, \"sizes\": [%lu, %lu], "
                "\"stride\": %lu, \"box\": [%u, %u]}\n",
                type == CU_TENSOR_MAP_DATA_TYPE_FLOAT16, (long)address,
                sizes[0], sizes[1], strides[0], box[0], box[1]);
}

CUresult cuTensorMapEncodeIm2col(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
    const int *upper, cuuint32_t channels, cuuint32_t pixels,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  return REPORT("{\"lower\": [%d, %d], \"upper\": [%d, %d], \"channels\": %u, "
                "\"pixels\": %u, \"steps\": [%u, %u, %u, %u]}\n",
                lower[0], lower[1], upper[0], upper[1], channels, pixels,
                steps[0], steps[1], steps[2], steps[3]);
}
