// Builders of the tensors that live in the unified buffer. Booleans are packed
// there, and take their stored type wherever they are addressed or carried.

#ifndef FLAGTREE_ASCEND_FIT_TENSORS_H
#define FLAGTREE_ASCEND_FIT_TENSORS_H

#include "Fit/Shapes.h"
#include "flagtree/Dialect/Tile/Utils.h"

namespace flagtree::ascend {

mlir::Value createSplat(Builder &b, mlir::Value scalar, Sizes sizes);

/// The `i32` position of each element of `slice` along `dim`.
mlir::Value createPositions(Builder &b, const Slice &slice, size_t dim);

/// Repeats `tensor`, of sizes `from`, along the dimensions where those are 1.
mlir::Value createBroadcast(Builder &b, mlir::Value tensor, Sizes from,
                            Sizes to);

/// An element of a tensor that stands for a tile of `sizes`.
mlir::Value extractElement(Builder &b, mlir::Value tensor, Sizes sizes,
                           mlir::ValueRange indices);
mlir::Value extractOnly(Builder &b, mlir::Value tensor);

/// Reduces `dim` of `tensor` with the binary `arith` operation `name`, which
/// must be one that the vector unit has. Reducing all of it gives a scalar.
mlir::Value createReduction(Builder &b, llvm::StringRef name,
                            mlir::Value tensor, int64_t dim);

/// Builds tensors on the scalar unit, one element at a time.
Values generate(Builder &b, Sizes sizes, mlir::TypeRange elements,
                llvm::function_ref<Values(mlir::ValueRange)> compute);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_TENSORS_H
