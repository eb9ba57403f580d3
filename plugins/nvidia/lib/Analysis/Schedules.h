// Predicts what Triton's software pipeliner and warp specialisation will do
// with a kernel.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H
#define FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H

#include "mlir/IR/Operation.h"

namespace flagtree::nvidia {

/// Whether `op` itself may write memory, or order accesses to it.
bool mayWrite(mlir::Operation *op);

/// Whether `op` may depend on which thread block runs the program.
bool mayAskForBlock(mlir::Operation *op);

/// Whether Triton pipelines or warp-specialises a loop in `op`. An `scf.if`
/// around an access in such a loop would prevent that, and a copy of the loop
/// would double the compile time.
bool holdsScheduledCode(mlir::Operation *op);

/// Whether a loop in `op` has `flatten=True` or `warp_specialize=True`.
/// Triton's passes for those do not look into branches at all.
bool isScheduledByHand(mlir::Operation *op);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_SCHEDULES_H
