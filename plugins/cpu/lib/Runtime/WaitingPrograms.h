// A GPU holds thousands of programs at once, so kernels wait for later ones, as
// in a barrier across the grid. When all our threads wait, more are started.

#ifndef FLAGTREE_CPU_RUNTIME_WAITINGPROGRAMS_H
#define FLAGTREE_CPU_RUNTIME_WAITINGPROGRAMS_H

#include <cstdint>
#include <string>

namespace flagtree::cpu {

/// The programs of one launch. Any thread may call these.
class Programs {
public:
  /// Runs the next one. False if none was left, or the launch has failed.
  virtual bool runNext() = 0;
  virtual uint64_t countUnstarted() const = 0;
  /// False if the launch has failed, or is interrupted.
  virtual bool goesOn() = 0;
  virtual void fail(const std::string &cause) = 0;

protected:
  ~Programs() = default;
};

/// Runs programs that call `keepWaiting`, on `threads` threads while those are
/// enough. Each thread takes `scratchBytes`.
void runWaitingPrograms(Programs &programs, unsigned threads,
                        int64_t scratchBytes);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_WAITINGPROGRAMS_H
