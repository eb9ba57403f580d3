#ifndef FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H
#define FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H

#include "mlir/IR/Value.h"

namespace flagtree::nvidia {

/// Whether the elements of `tile` where `index >= limit` never affect what is
/// stored. `index` and `limit` are 1-D tensors along the dimension `dim` of
/// `tile`, and all elements of `limit` are equal. The caller makes sure that
/// `index` fits in 32 bits.
bool areLanesDead(mlir::Value tile, size_t dim, mlir::Value index,
                  mlir::Value limit);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_ANALYSIS_DEADLANES_H
