#include "Runtime/Watch.h"

#include <thread>

using namespace std::chrono_literals;

namespace flagtree::cpu {

/// A look takes Python's lock, which another thread may keep for 5 ms.
static constexpr auto kTimeBetweenLooks = 100ms;

void Watch::lookIfDue() {
  lastReading = Clock::now();
  if (!lastLook) {
    lastLook = lastReading;
  } else if (lastReading - *lastLook >= kTimeBetweenLooks) {
    look();
    lastLook = Clock::now();
  }
}

void Watch::endStretch() {
  constexpr int kLongestStretch = 256;
  Clock::time_point before = lastLook ? lastReading : Clock::now();
  lookIfDue();
  programsLeft = stretch =
      lastReading - before < 1ms ? std::min(2 * stretch, kLongestStretch) : 1;
}

void Watch::await(llvm::function_ref<bool()> isDone) {
  constexpr int kSpins = 1 << 14;
  for (int spin = 0; spin < kSpins; ++spin)
    if (isDone())
      return;
  for (Clock::time_point start = Clock::now(); !isDone();) {
    lookIfDue();
    // Sleeping for a small part of the wait so far adds little to it.
    if (Clock::duration waited = lastReading - start; waited < 5ms)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(
          std::min<Clock::duration>(waited / 128, 10ms));
  }
}

} // namespace flagtree::cpu
