// Hands a grid's programs to threads, in order, as a GPU starts them.

#include "Runtime/Faults.h"
#include "Runtime/Kernel.h"
#include "Runtime/Threads.h"
#include "Runtime/WaitingPrograms.h"

#include "llvm/Support/FormatVariadic.h"

#include <atomic>

namespace flagtree::cpu {

/// This thread's memory for tiles, which only grows. Null if there is none
/// left.
static void *getScratch(int64_t bytes) {
  thread_local std::unique_ptr<void, decltype(&std::free)> scratch(nullptr,
                                                                   std::free);
  thread_local int64_t capacity = -1;
  if (bytes > capacity) {
    scratch.reset(
        std::aligned_alloc(kScratchAlignment, bytes + kScratchAlignment));
    capacity = scratch ? bytes : -1;
  }
  return scratch.get();
}

class GridRun final : public Programs {
public:
  GridRun(const Kernel &kernel, const uint64_t *arguments,
          std::array<uint32_t, 3> grid)
      : kernel(kernel), arguments(arguments), grid(grid),
        count(uint64_t(grid[0]) * grid[1] * grid[2]) {}

  std::optional<std::string> run() {
    unsigned threads = std::min<uint64_t>(countThreads(), count);
    if (kernel.mayWait) {
      runWaitingPrograms(*this, threads, kernel.scratchBytes);
    } else {
      batch = std::max<uint64_t>(count / (8 * threads), 1);
      runOnThreads(threads, [&] {
        while (runNext())
          ;
      });
    }
    return failed ? std::optional(failure) : std::nullopt;
  }

  bool runNext() override {
    uint64_t first = next.fetch_add(batch);
    if (first >= count)
      return false;
    void *scratch = getScratch(kernel.scratchBytes);
    const char *message = scratch ? nullptr : "out of memory for tiles";
    volatile uint32_t x = first % grid[0], y = first / grid[0] % grid[1],
                      z = first / grid[0] / grid[1];
    std::optional<uintptr_t> fault = runCatchingFaults([&] {
      for (uint64_t left = std::min(batch, count - first);
           left > 0 && !message && !hasFailed(); --left) {
        message = kernel.function(arguments, scratch, grid[0], grid[1], grid[2],
                                  x, y, z);
        if (!message && ++x == grid[0] && (x = 0, ++y == grid[1]))
          y = 0, ++z;
      }
    });
    if (message || fault)
      record(llvm::formatv(
          "{0} (kernel {1}, program ({2}, {3}, {4}))",
          fault ? llvm::formatv("illegal memory access at {0:x}", *fault).str()
                : message,
          kernel.name, uint32_t(x), uint32_t(y), uint32_t(z)));
    return !hasFailed();
  }

  uint64_t countUnstarted() const override {
    return count - std::min<uint64_t>(next, count);
  }

  bool hasFailed() const override {
    return failed.load(std::memory_order_relaxed);
  }

  void fail(const std::string &cause) override {
    record(cause + " (kernel " + kernel.name + ")");
  }

private:
  void record(std::string description) {
    if (!failed.exchange(true))
      failure = std::move(description);
  }

  const Kernel &kernel;
  const uint64_t *arguments;
  const std::array<uint32_t, 3> grid;
  const uint64_t count;
  /// How many programs a thread takes at once.
  uint64_t batch = 1;
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  std::string failure;
};

std::optional<std::string> Kernel::run(const uint64_t *arguments,
                                       std::array<uint32_t, 3> grid) const {
  return GridRun(*this, arguments, grid).run();
}

} // namespace flagtree::cpu
