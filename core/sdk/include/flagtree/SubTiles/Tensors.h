// Builders of the tensors that live in a scratchpad. Booleans may be packed
// there, so they take their stored type wherever they are addressed or carried.

#ifndef FLAGTREE_SUBTILES_TENSORS_H
#define FLAGTREE_SUBTILES_TENSORS_H

#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/SubTiles/Shapes.h"

namespace flagtree {

mlir::Value createSplat(Builder &b, mlir::Value scalar, Sizes sizes);

/// The `i32` position of each element of `slice` along `dim`.
mlir::Value createPositions(Builder &b, const Slice &slice, size_t dim);

/// Repeats `tensor`, of sizes `from`, along the dimensions where those are 1.
mlir::Value createBroadcast(Builder &b, mlir::Value tensor, Sizes from,
                            Sizes to);

/// The `index` values that address `indices` of a tile in its tensor.
Values squeezeIndices(Builder &b, Sizes sizes, mlir::ValueRange indices);

/// An element of a tensor that stands for a tile of `sizes`.
mlir::Value extractElement(Builder &b, mlir::Value tensor, Sizes sizes,
                           mlir::ValueRange indices);
mlir::Value extractOnly(Builder &b, mlir::Value tensor);

/// The row of such a tensor that begins at `indices`.
mlir::Value extractRow(Builder &b, mlir::Value tensor, Sizes sizes,
                       mlir::ValueRange indices);
mlir::Value insertRow(Builder &b, mlir::Value row, mlir::Value tensor,
                      Sizes sizes, mlir::ValueRange indices);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_TENSORS_H
