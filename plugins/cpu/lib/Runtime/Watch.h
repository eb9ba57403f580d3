#ifndef FLAGTREE_CPU_RUNTIME_WATCH_H
#define FLAGTREE_CPU_RUNTIME_WATCH_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <chrono>
#include <functional>
#include <optional>

namespace flagtree::cpu {

/// The launching thread's look-out for an interrupt, between and within its own
/// programs. A short launch reads the clock rarely or never.
class Watch {
public:
  explicit Watch(std::function<void()> look) : look(std::move(look)) {}

  /// Looks, if the last time was long enough ago.
  void lookIfDue();

  /// To be called after each program.
  void countProgram() {
    if (--programsLeft == 0)
      endStretch();
  }

  /// Returns once `isDone`, and keeps looking meanwhile.
  void await(llvm::function_ref<bool()> isDone);

private:
  using Clock = std::chrono::steady_clock;

  void endStretch();

  std::function<void()> look;
  std::optional<Clock::time_point> lastLook;
  Clock::time_point lastReading;
  /// The clock is read once in `stretch` programs.
  int stretch = 2, programsLeft = 2;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_WATCH_H
