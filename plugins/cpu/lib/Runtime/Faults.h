// A kernel that touches unmapped memory ends its launch, not the process.

#ifndef FLAGTREE_CPU_RUNTIME_FAULTS_H
#define FLAGTREE_CPU_RUNTIME_FAULTS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <array>
#include <optional>

namespace flagtree::cpu {

struct Fault {
  uintptr_t address;
  /// An address in the faulting instruction, and in the calls that led there.
  std::array<uintptr_t, 8> instructions;
};

/// Installs the signal handlers, once. Faults outside kernels still go to the
/// handlers that were there before.
void catchFaults();

/// Returns the fault that ended `work`, if any. `work` is then abandoned, so it
/// must hold no lock and own no object.
std::optional<Fault> runCatchingFaults(llvm::function_ref<void()> work);

/// Ends the work of the innermost `runCatchingFaults` with this fault.
[[noreturn]] void passOnFault(const Fault &fault);

/// Runs code that is not a kernel's, from within `runCatchingFaults`.
void runWithoutCatching(llvm::function_ref<void()> work);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_FAULTS_H
