// `libflagtree_cpu.so.1`: the runtime by itself, for exported kernels.

#include "Runtime/Kernel.h"
#include "Runtime/Processor.h"

#include "llvm/ADT/StringExtras.h"

#include <mutex>

using namespace flagtree::cpu;

static const Kernel &loadOnce(void **loaded, const char *name,
                              llvm::StringRef code, llvm::StringRef features,
                              int64_t scratchBytes) {
  if (void *known = __atomic_load_n(loaded, __ATOMIC_ACQUIRE))
    return *static_cast<Kernel *>(known);
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  if (!*loaded) {
    for (llvm::StringRef feature : llvm::split(features, ' '))
      if (!feature.empty() && !getHostFeatures().contains(feature))
        throw std::runtime_error(("the kernel " + llvm::Twine(name) +
                                  " needs " + feature +
                                  ", which this processor lacks")
                                     .str());
    __atomic_store_n(loaded, new Kernel(name, code, scratchBytes),
                     __ATOMIC_RELEASE);
  }
  return *static_cast<Kernel *>(*loaded);
}

/// Links `code` on first use, and keeps it in `loaded`. `features` has LLVM's
/// names, with spaces between. Returns when the programs have ended: with null,
/// or with a message that lasts until this thread's next call.
extern "C" __attribute__((visibility("default"))) const char *
flagtree_cpu_launch(void **loaded, const char *name, const char *code,
                    size_t size, const char *features, int64_t scratchBytes,
                    const uint32_t grid[3], const uint64_t *slots) {
  static thread_local std::string message;
  if (std::max({grid[0], grid[1], grid[2]}) > INT32_MAX ||
      uint64_t(grid[0]) * grid[1] > uint64_t(INT64_MAX) / grid[2])
    return "the grid is too large";
  try {
    std::optional<std::string> failure =
        loadOnce(loaded, name, {code, size}, features, scratchBytes)
            .run(
                slots, {grid[0], grid[1], grid[2]}, [] { return false; },
                /*observer=*/nullptr);
    if (!failure)
      return nullptr;
    message = *failure;
  } catch (const std::exception &error) {
    message = error.what();
  }
  return message.c_str();
}
