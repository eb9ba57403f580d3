#ifndef FLAGTREE_CPU_RUNTIME_KERNEL_H
#define FLAGTREE_CPU_RUNTIME_KERNEL_H

#include "Runtime/DebugInfo.h"
#include "Runtime/KernelABI.h"

#include "llvm/ExecutionEngine/SectionMemoryManager.h"

#include <array>

namespace flagtree::cpu {

class Observer {
public:
  virtual ~Observer() = default;
  /// Called by several threads at once.
  virtual void observe(const Observation &observation) = 0;
};

/// A kernel's object code, linked into this process until it is destroyed.
class Kernel {
public:
  /// Throws `std::runtime_error` if `object` cannot be linked.
  Kernel(std::string name, llvm::StringRef object, int64_t scratchBytes);

  /// Runs every program of `grid`, on several threads. After a failure no more
  /// programs start, and its description is returned. During a long launch,
  /// this thread asks `isInterrupted` several times a second.
  std::optional<std::string> run(const uint64_t *arguments,
                                 std::array<uint32_t, 3> grid,
                                 llvm::function_ref<bool()> isInterrupted,
                                 Observer *observer) const;

  const std::string &getName() const { return name; }
  bool needsObserver() const { return isObserved; }

private:
  friend class GridRun;

  std::string name;
  int64_t scratchBytes;
  // One reservation keeps code and constants within reach of each other.
  llvm::SectionMemoryManager memory{nullptr, /*ReserveAlloc=*/true};
  std::optional<DebugInfo> debugInfo;
  KernelFunction function;
  bool mayWait, sharesLoops, isObserved;
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_KERNEL_H
