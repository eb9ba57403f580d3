// Threads that have no program left take parts of other programs' long loops.

#ifndef FLAGTREE_CPU_RUNTIME_HELPERS_H
#define FLAGTREE_CPU_RUNTIME_HELPERS_H

#include "Runtime/Faults.h"
#include "Runtime/KernelABI.h"

#include <atomic>
#include <vector>

namespace flagtree::cpu {

class Helpers {
public:
  /// Up to `threads` will call `help`, and `spare` of them have no program at
  /// all. Those are offered parts even before they have woken.
  Helpers(unsigned threads, unsigned spare);

  unsigned count() const { return present.load(std::memory_order_relaxed); }

  /// Runs the parts that are offered while `isNeeded`, or until none has come
  /// for some time.
  void help(llvm::function_ref<bool()> isNeeded);

  /// Runs a loop in `parts`, and returns when all have ended, with the first
  /// fault among them.
  std::optional<Fault> run(LoopFunction loop, const void *context,
                           int64_t iterations, int64_t parts);

private:
  struct Part;
  /// Holds null without a helper, a `Part` on offer, `idle` or `working`.
  struct alignas(kScratchAlignment) Desk {
    std::atomic<Part *> part = nullptr;

    bool change(Part *from, Part *to) {
      return part.load() == from && part.compare_exchange_strong(from, to);
    }
  };
  static Part idle, working;

  std::vector<Desk> desks;
  const unsigned spare;
  std::atomic<unsigned> present, arrivals = 0;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_HELPERS_H
