#ifndef FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H
#define FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H

#include "mlir/IR/Value.h"

namespace flagtree::nvidia {

/// Whether the lanes of `tile` where `index >= limit` never reach memory.
/// Both have one dimension, which lies along `dim`; `limit` is uniform.
/// The caller makes sure that `index` fits in 32 bits.
bool areLanesDead(mlir::Value tile, size_t dim, mlir::Value index,
                  mlir::Value limit);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H
