// The threads that run programs. Where torch has loaded OpenMP they are its
// threads, which would otherwise spin against ours after each torch operation.

#ifndef FLAGTREE_CPU_RUNTIME_THREADS_H
#define FLAGTREE_CPU_RUNTIME_THREADS_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace flagtree::cpu {

/// Looks whether the process has loaded OpenMP by now.
void findOpenMP();

/// OpenMP's count, which `torch.set_num_threads` sets. Without OpenMP it is
/// `OMP_NUM_THREADS`, or the number of processors that this process may use.
unsigned countThreads();

/// Calls `work` on up to `count` threads at once, this one included.
void runOnThreads(unsigned count, llvm::function_ref<void()> work);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_THREADS_H
