// Hands a grid's programs to threads, in order, as a GPU starts them.

#include "Runtime/Faults.h"
#include "Runtime/Helpers.h"
#include "Runtime/Kernel.h"
#include "Runtime/PackedFactors.h"
#include "Runtime/Threads.h"
#include "Runtime/WaitingPrograms.h"
#include "Runtime/Watch.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

#include <atomic>
#include <thread>

namespace flagtree::cpu {

class GridRun;

namespace {
/// A thread's memory for tiles, which only grows.
class Scratch {
public:
  /// Null if there is none left.
  void *reserve(int64_t bytes) {
    if (bytes > capacity) {
      data.reset(
          std::aligned_alloc(kScratchAlignment, bytes + kScratchAlignment));
      capacity = data ? bytes : -1;
    }
    return data.get();
  }

private:
  std::unique_ptr<void, decltype(&std::free)> data{nullptr, std::free};
  int64_t capacity = -1;
};
} // namespace

static thread_local Scratch ownScratch;
static thread_local GridRun *running;
static std::atomic<uint64_t> launches;

class GridRun final : public Programs {
public:
  GridRun(const Kernel &kernel, const uint64_t *arguments,
          std::array<uint32_t, 3> grid,
          llvm::function_ref<bool()> isInterrupted, Observer *observer)
      : observer(observer), kernel(kernel), arguments(arguments), grid(grid),
        count(uint64_t(grid[0]) * grid[1] * grid[2]),
        isInterrupted(isInterrupted) {}

  std::optional<std::string> run() {
    if (kernel.mayWait) {
      runWaitingPrograms(*this, threads, kernel.scratchBytes);
    } else {
      largestBatch = std::max<uint64_t>(count / (8 * threads), 1);
      runOnThreads(threads, [&] {
        while (runNext())
          ;
      });
    }
    return failed ? std::optional(failure) : std::nullopt;
  }

  bool runNext() override {
    if (next.load() < count) {
      ++busyThreads;
      // Batches shrink towards the end, so that the threads finish together.
      uint64_t batch = std::clamp<uint64_t>(countUnstarted() / (2 * threads), 1,
                                            largestBatch);
      if (uint64_t first = next.fetch_add(batch); first < count)
        runBatch(first, batch);
      --busyThreads;
      if (!hasFailed())
        return true;
    }
    if (kernel.sharesLoops)
      helpers.help([&] { return busyThreads > 0 && goesOn(); });
    // Only this thread can hear of an interrupt, so it outlasts the others.
    if (isLauncher())
      watch.await([&] { return busyThreads == 0; });
    return false;
  }

  uint64_t countUnstarted() const override {
    return count - std::min<uint64_t>(next, count);
  }

  bool goesOn() override {
    if (isLauncher())
      watch.lookIfDue();
    return !hasFailed();
  }

  void fail(const std::string &cause) override {
    record(cause + " (kernel " + kernel.name + ")");
  }

  /// The programs that are still running divide the helpers among them.
  int64_t countSharers() const {
    unsigned idle = helpers.count();
    return idle ? 1 + llvm::divideCeil(idle, busyThreads.load()) : 1;
  }

  void shareLoop(LoopFunction loop, const void *context, int64_t iterations,
                 int64_t least) {
    int64_t parts = std::min(countSharers(), iterations / least);
    if (parts <= 1)
      return loop(context, 0, iterations);
    if (std::optional<Fault> fault =
            helpers.run(loop, context, iterations, parts))
      passOnFault(*fault);
  }

  Observer *const observer;

private:
  /// A handler of signals may launch kernels of its own.
  void look() {
    Scratch inUse = std::exchange(ownScratch, {});
    runWithoutCatching([&] {
      if (!hasFailed() && isInterrupted())
        fail("interrupted");
    });
    ownScratch = std::move(inUse);
    packFor(launch);
  }

  unsigned countWantedThreads() const {
    // Few loops are long enough for more parts.
    constexpr uint64_t kMostSharers = 16;
    uint64_t all = countThreads();
    return std::min(all, std::min(all, count) *
                             (kernel.sharesLoops ? kMostSharers : 1));
  }

  bool isLauncher() const { return std::this_thread::get_id() == launcher; }
  bool hasFailed() const { return failed.load(std::memory_order_relaxed); }

  void runBatch(uint64_t first, uint64_t batch) {
    llvm::SaveAndRestore<GridRun *> current(running, this);
    bool watches = isLauncher();
    packFor(launch);
    void *scratch = ownScratch.reserve(kernel.scratchBytes);
    const char *message = scratch ? nullptr : "out of memory for tiles";
    volatile uint32_t x = first % grid[0], y = first / grid[0] % grid[1],
                      z = first / grid[0] / grid[1];
    std::optional<Fault> fault = runCatchingFaults([&] {
      for (uint64_t left = std::min(batch, count - first);
           left > 0 && !message && !hasFailed(); --left) {
        message = kernel.function(arguments, scratch, grid[0], grid[1], grid[2],
                                  x, y, z);
        if (!message && ++x == grid[0] && (x = 0, ++y == grid[1]))
          y = 0, ++z;
        if (watches)
          watch.countProgram();
      }
    });
    if ((message || fault) && !hasFailed())
      record(llvm::formatv("{0} (kernel {1}, program ({2}, {3}, {4}))",
                           fault ? describe(*fault, scratch) : message,
                           kernel.name, uint32_t(x), uint32_t(y), uint32_t(z)));
  }

  std::string describe(const Fault &fault, void *scratch) const {
    std::string place = kernel.debugInfo->findPlace(
        fault,
        llvm::ArrayRef(static_cast<char *>(scratch), kernel.scratchBytes));
    return llvm::formatv("{0}{1}illegal memory access at {2:x}", place,
                         place.empty() ? "" : ": ", fault.address);
  }

  void record(std::string description) {
    if (!failed.exchange(true))
      failure = std::move(description);
  }

  const Kernel &kernel;
  const uint64_t *arguments;
  const std::array<uint32_t, 3> grid;
  const uint64_t count;
  /// Waiting programs may take too many threads for each to keep factors.
  const uint64_t launch = kernel.mayWait ? 0 : ++launches;
  const unsigned threads = countWantedThreads();
  Helpers helpers{kernel.sharesLoops ? threads : 0,
                  unsigned(threads - std::min<uint64_t>(threads, count))};
  /// How many programs a thread takes at once.
  uint64_t largestBatch = 1;
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  std::string failure;
  llvm::function_ref<bool()> isInterrupted;
  std::atomic<int> busyThreads = 0;
  const std::thread::id launcher = std::this_thread::get_id();
  Watch watch{[this] { look(); }};
};

bool keepRunning() { return running->goesOn(); }

int64_t countSharers() { return running->countSharers(); }

void shareLoop(LoopFunction loop, const void *context, int64_t iterations,
               int64_t least) {
  // A huge block over a short row comes here often.
  if (iterations < 2 * least)
    return loop(context, 0, iterations);
  running->shareLoop(loop, context, iterations, least);
}

void observe(const Observation *observation) {
  running->observer->observe(*observation);
}

std::optional<std::string> Kernel::run(const uint64_t *arguments,
                                       std::array<uint32_t, 3> grid,
                                       llvm::function_ref<bool()> isInterrupted,
                                       Observer *observer) const {
  return GridRun(*this, arguments, grid, isInterrupted, observer).run();
}

} // namespace flagtree::cpu
