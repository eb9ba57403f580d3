// Estimates how often a loop runs. Only speed may depend on the answer.

#ifndef FLAGTREE_NVIDIA_ANALYSIS_TRIPS_H
#define FLAGTREE_NVIDIA_ANALYSIS_TRIPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace flagtree::nvidia {

/// The trip count of `loop` in the first program of a large grid. `sizes` has a
/// typical value for each of the kernel's arguments, or -1 where none is known.
std::optional<int64_t> estimateTrips(mlir::scf::ForOp loop,
                                     llvm::ArrayRef<int64_t> sizes);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_TRIPS_H
