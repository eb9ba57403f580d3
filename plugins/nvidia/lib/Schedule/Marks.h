// Attributes that our passes on TTIR set for `specialize-warps`. Triton's
// passes in between keep attributes that they do not know.

#ifndef FLAGTREE_NVIDIA_SCHEDULE_MARKS_H
#define FLAGTREE_NVIDIA_SCHEDULE_MARKS_H

#include "llvm/ADT/StringRef.h"

namespace flagtree::nvidia {

/// On a load: its contiguous dimension, and how many elements along that can be
/// copied at once.
constexpr llvm::StringLiteral kVectorAttr = "flagtree.vector";

/// On a loop whose iterations need not see each other's stores: Triton's
/// `flatten=True`, or our loop over the programs of the grid.
constexpr llvm::StringLiteral kFlattenAttr = "tt.flatten",
                              kProgramsAttr = "flagtree.programs";

/// On a descriptor store that nothing later in the program depends on.
constexpr llvm::StringLiteral kLastStoreAttr = "flagtree.last";

/// On the instructions that wait for the previous kernel of the stream.
constexpr llvm::StringLiteral kLaunchWaitAttr = "flagtree.launch_wait";

/// The shared memory that a thread block can have on sm90, less room for
/// mbarriers.
constexpr int64_t kSharedBytes = 226 << 10;

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_SCHEDULE_MARKS_H
