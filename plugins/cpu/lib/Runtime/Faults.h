// A kernel that touches unmapped memory ends its launch, not the process.

#ifndef FLAGTREE_CPU_RUNTIME_FAULTS_H
#define FLAGTREE_CPU_RUNTIME_FAULTS_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>

namespace flagtree::cpu {

/// Installs the signal handlers, once. Faults outside kernels still go to the
/// handlers that were there before.
void catchFaults();

/// Returns the address that `work` could not access, if that ended it. `work`
/// is then abandoned, so it must hold no lock and own no object.
std::optional<uintptr_t> runCatchingFaults(llvm::function_ref<void()> work);

/// Runs code that is not a kernel's, from within `runCatchingFaults`.
void runWithoutCatching(llvm::function_ref<void()> work);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_FAULTS_H
