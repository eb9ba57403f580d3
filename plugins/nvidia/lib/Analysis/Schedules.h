// What Triton's own schedulers will do with a kernel.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H
#define FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H

#include "mlir/IR/Operation.h"

namespace flagtree::nvidia {

/// Whether `op` itself may write memory, or order accesses to it.
bool mayWrite(mlir::Operation *op);

/// Whether `op` may depend on which block of the grid runs the program.
bool mayAskForBlock(mlir::Operation *op);

/// Whether Triton pipelines or specialises something in `op`. A branch around
/// an access in such a loop would stop that, and a copy of the loop would
/// double compile time.
bool holdsScheduledCode(mlir::Operation *op);

/// Whether a loop in `op` asks to be flattened or specialised by warps. Those
/// schedules do not go through branches at all.
bool isScheduledByHand(mlir::Operation *op);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H
