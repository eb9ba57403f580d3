// Starts exported kernels, through the CUDA driver. It is loaded on first use,
// so building needs no part of CUDA.

#include "export.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { THREADS, SHARED_BYTES, BLOCKS_PER_PROGRAM };
enum { MAX_DYNAMIC_SHARED_BYTES = 8, SCRATCH_POINTERS = 2, CLUSTER_SHAPE = 4 };

struct launch_attribute {
  int id;
  _Alignas(8) unsigned value[16];
};

struct launch_config {
  unsigned grid[3], block[3], shared_bytes;
  void *stream, *attributes;
  unsigned attribute_count;
};

static struct {
  int (*cuInit)(unsigned);
  int (*cuGetErrorString)(int, const char **);
  int (*cuCtxGetCurrent)(void **);
  int (*cuCtxSetCurrent)(void *);
  int (*cuDevicePrimaryCtxRetain)(void **, int);
  int (*cuModuleLoadData)(void **, const void *);
  int (*cuModuleGetFunction)(void **, void *, const char *);
  int (*cuFuncSetAttribute)(void *, int, int);
  int (*cuLaunchKernelEx)(const struct launch_config *, void *, void **,
                          void **);
} cuda;

// A binary is loaded into each context that launches it.
struct loaded {
  void *context, *function;
  struct loaded *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static const char *describe(int status) {
  const char *text = NULL;
  cuda.cuGetErrorString(status, &text);
  return text ? text : "an unknown error of CUDA's";
}

#define CHECK(call)                                                            \
  do {                                                                         \
    int status = cuda.call;                                                    \
    if (status)                                                                \
      return describe(status);                                                 \
  } while (0)

#define FIND(name)                                                             \
  if (!(*(void **)&cuda.name = dlsym(library, #name)))                         \
  return "the CUDA driver lacks " #name

static const char *open_driver(void) {
  static int is_open;
  if (is_open)
    return NULL;
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    return "libcuda.so.1 cannot be loaded: install NVIDIA's driver";
  FIND(cuInit);
  FIND(cuGetErrorString);
  FIND(cuCtxGetCurrent);
  FIND(cuCtxSetCurrent);
  FIND(cuDevicePrimaryCtxRetain);
  FIND(cuModuleLoadData);
  FIND(cuModuleGetFunction);
  FIND(cuFuncSetAttribute);
  FIND(cuLaunchKernelEx);
  CHECK(cuInit(0));
  is_open = 1;
  return NULL;
}

static const char *find_function(struct flagtree_binary *binary,
                                 void **function) {
  const char *error = open_driver();
  if (error)
    return error;
  void *context, *module;
  CHECK(cuCtxGetCurrent(&context));
  // CUDA's runtime too gives a new thread the first device.
  if (!context) {
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
  }
  for (struct loaded *each = binary->loaded; each; each = each->next) {
    if (each->context == context) {
      *function = each->function;
      return NULL;
    }
  }
  CHECK(cuModuleLoadData(&module, binary->code));
  CHECK(cuModuleGetFunction(function, module, binary->name));
  CHECK(cuFuncSetAttribute(*function, MAX_DYNAMIC_SHARED_BYTES,
                           binary->settings[SHARED_BYTES]));
  struct loaded *added = malloc(sizeof *added);
  if (!added)
    return "out of memory";
  *added = (struct loaded){context, *function, binary->loaded};
  binary->loaded = added;
  return NULL;
}

const char *flagtree_start(struct flagtree_binary *binary, void *stream,
                           const uint32_t grid[3], uint64_t *slots,
                           unsigned count) {
  void *function;
  pthread_mutex_lock(&mutex);
  const char *error = find_function(binary, &function);
  pthread_mutex_unlock(&mutex);
  if (error)
    return error;
  uint64_t no_scratch = 0;
  void *addresses[count + SCRATCH_POINTERS];
  for (unsigned i = 0; i < count + SCRATCH_POINTERS; ++i)
    addresses[i] = i < count ? &slots[i] : &no_scratch;
  unsigned blocks = binary->settings[BLOCKS_PER_PROGRAM];
  if (grid[0] > INT32_MAX / blocks)
    return "the grid is too large";
  struct launch_attribute cluster = {CLUSTER_SHAPE, {blocks, 1, 1}};
  struct launch_config config = {.grid = {grid[0] * blocks, grid[1], grid[2]},
                                 .block = {binary->settings[THREADS], 1, 1},
                                 .shared_bytes = binary->settings[SHARED_BYTES],
                                 .stream = stream,
                                 .attributes = &cluster,
                                 .attribute_count = blocks > 1};
  CHECK(cuLaunchKernelEx(&config, function, addresses, NULL));
  return NULL;
}
