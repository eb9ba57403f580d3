#include "Runtime/WaitingPrograms.h"
#include "Runtime/KernelABI.h"
#include "Runtime/Threads.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

#include <condition_variable>
#include <mutex>
#include <thread>

using namespace flagtree::cpu;
using Clock = std::chrono::steady_clock;

/// A lock that is merely busy is free again within so many rounds.
static constexpr uint64_t kRoundsPerTurn = 64;
static constexpr int64_t kMaxThreads = 4096, kMaxScratchBytes = 4LL << 30;
/// How long programs may wait in vain when no more threads can start.
static constexpr std::chrono::seconds kPatience(5);

namespace {
/// The threads of one launch: the regular ones, and helpers.
class Crew {
public:
  Crew(Programs &programs, uint64_t limit) : programs(programs), limit(limit) {}

  void workRegularly() {
    {
      std::lock_guard lock(mutex);
      ++members;
    }
    work([&] {
      ++regularEnds;
      return true;
    });
  }

  void awaitHelpers() {
    std::unique_lock lock(mutex);
    empty.wait(lock, [&] { return members == 0; });
  }

  /// Notes that this thread waits, and gives the others a turn.
  bool takeTurn(bool isNewWait) {
    if (programs.countUnstarted() > 0) {
      std::lock_guard lock(mutex);
      if (isNewWait)
        lastProgress = Clock::now();
      if (std::exchange(lastWaitedIn, period) != period && ++waiting >= members)
        addHelpers();
    }
    std::this_thread::yield();
    return programs.goesOn();
  }

  static inline thread_local Crew *current;

private:
  /// `staysOn` is asked after each program, under the lock.
  void work(llvm::function_ref<bool()> staysOn) {
    llvm::SaveAndRestore own(current, this);
    lastWaitedIn = 0;
    for (bool goesOn = true; goesOn;) {
      goesOn = programs.runNext();
      std::lock_guard lock(mutex);
      lastProgress = Clock::now();
      startPeriod();
      goesOn = goesOn && staysOn();
      if (!goesOn && --members == 0)
        empty.notify_all();
    }
  }

  void startPeriod() {
    ++period;
    waiting = 0;
  }

  /// Doubles the crew. A helper leaves once a regular thread has got further.
  void addHelpers() {
    startPeriod();
    uint64_t before = members;
    uint64_t wanted = before + std::min(before, programs.countUnstarted());
    try {
      for (; members < std::min(wanted, limit); ++members)
        std::thread([this, ends = regularEnds] {
          work([&] { return regularEnds == ends; });
        }).detach();
    } catch (const std::system_error &) {
      limit = members;
    }
    if (members == before && wanted > before &&
        Clock::now() - lastProgress > kPatience)
      programs.fail(llvm::formatv(
          "{0} programs wait for others, and no more can run at once",
          members));
  }

  Programs &programs;
  std::mutex mutex;
  std::condition_variable empty;
  uint64_t limit, members = 0, regularEnds = 0;
  Clock::time_point lastProgress;
  // A thread that has had no turn may be free to go on. So the crew is stuck
  // only if all of it has waited in one period, which any program's end closes.
  uint64_t period = 1, waiting = 0;
  static inline thread_local uint64_t lastWaitedIn;
};
} // namespace

bool flagtree::cpu::keepWaiting(uint64_t rounds) {
  return rounds % kRoundsPerTurn != 0 ||
         Crew::current->takeTurn(/*isNewWait=*/rounds == kRoundsPerTurn);
}

void flagtree::cpu::runWaitingPrograms(Programs &programs, unsigned threads,
                                       int64_t scratchBytes) {
  Crew crew(programs,
            std::min(kMaxThreads,
                     kMaxScratchBytes / std::max<int64_t>(scratchBytes, 1)));
  runOnThreads(threads, [&] { crew.workRegularly(); });
  crew.awaitHelpers();
}
