// Which launches of a stream may be programmatic dependent launches.

#ifndef FLAGTREE_NVIDIA_RUNTIME_STREAMS_H
#define FLAGTREE_NVIDIA_RUNTIME_STREAMS_H

#include "Runtime/Cuda.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace flagtree::nvidia {

struct Overlap {
  /// Who asks for the kernel to start before the previous one has ended.
  enum { Nobody, Us, User } wantedBy;
  /// Whether the kernel runs `griddepcontrol.launch_dependents` before it has
  /// written its results.
  bool releasesEarly;
};

/// Calls `launch`, and tells it whether to make a dependent launch. It may
/// block while another thread launches into `stream`.
void launchInto(int device, Handle stream, Overlap overlap,
                llvm::function_ref<void(bool)> launch);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_STREAMS_H
