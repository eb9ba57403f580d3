// Which elements of a tile a loop body works on.

#ifndef FLAGTREE_CPU_EMIT_POINT_H
#define FLAGTREE_CPU_EMIT_POINT_H

#include "Support/Builders.h"

namespace flagtree::cpu {

using Extents = llvm::SmallVector<int64_t>;

/// A box of elements, which are the lanes of a vector in row-major order. Each
/// index of its first element is a multiple of that dimension's extent. Only
/// where rows are short is more than one extent above 1.
struct Point {
  Point(Values indices, Extents extents);
  /// `lanes` neighbours along `laneDim`, or for -1, one element.
  Point(Values indices, int laneDim, int64_t lanes);

  /// For each lane, how far along `dim` it is from the first.
  Extents getOffsets(int dim) const;

  Values indices;
  Extents extents;
  int64_t lanes;
};

/// The last dimension with more than one element, or else the last.
int getLaneDim(llvm::ArrayRef<int64_t> shape);

/// The most lanes, up to `limit`, that divide `size`.
inline int64_t chooseLanes(int64_t size, int64_t limit) {
  return std::min(size & -size, limit);
}

/// The box of at most `lanes` elements that are neighbours in a dense tile.
Extents chooseBox(llvm::ArrayRef<int64_t> shape, int64_t lanes);

/// The indices of the element at the row-major position `flat`, in a tile whose
/// sizes are powers of two. Along the dimensions that `box` covers, they are 0.
Values splitPosition(Expr flat, llvm::ArrayRef<int64_t> shape,
                     llvm::ArrayRef<int64_t> box);

/// The sum of `indices` times `strides`. It is a vector if any index is.
Expr findOffset(Builder &b, mlir::ValueRange indices, mlir::ValueRange strides);

/// The lanes of `vector` that `chosen` lists. One lane, or any of a scalar, is
/// a scalar.
mlir::Value pickLanes(Builder &b, mlir::Value vector,
                      llvm::ArrayRef<int64_t> chosen);

/// Joins a power of two of scalars, or of equally long vectors.
mlir::Value concatenate(Builder &b, Values pieces);

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_EMIT_POINT_H
