// The shapes of sub-tiles. Their tensors have no dimensions of size 1, which
// would be padded in a scratchpad. A single element is a `tensor<1xT>`.

#ifndef FLAGTREE_SUBTILES_SHAPES_H
#define FLAGTREE_SUBTILES_SHAPES_H

#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

namespace flagtree {

using Shape = llvm::SmallVector<int64_t>;
using Sizes = llvm::ArrayRef<int64_t>;

/// A part of a tile, with all its dimensions. Offsets are `i64`.
struct Slice {
  Values offsets;
  Shape sizes;
};

inline mlir::Value toIndex(Builder &b, mlir::Value integer) {
  return Expr(b, integer).to(b.getIndexType());
}

int64_t countElements(Sizes sizes);
Shape squeeze(Sizes sizes);
/// Where `axis` of a tile of `sizes` is in its tensor.
int64_t squeezeAxis(Sizes sizes, int64_t axis);
/// A permutation of such a tile, as one of its tensor.
Shape squeezeOrder(Sizes sizes, Sizes order);
mlir::RankedTensorType getTensorType(Sizes sizes, mlir::Type element);

/// The sub-tiles of at most `limit` elements in which to walk `shape`.
Shape getChunk(Sizes shape, int64_t limit);
inline bool isSmall(Sizes shape, int64_t limit) {
  return getChunk(shape, limit) == shape;
}
Slice getWhole(Builder &b, Sizes shape);

/// Emits loops over the sub-tiles of `shape`.
void forEachChunk(Builder &b, Sizes shape, Sizes chunk,
                  llvm::function_ref<void(const Slice &)> body);
void forEachChunk(Builder &b, const Slice &within, Sizes chunk,
                  llvm::function_ref<void(const Slice &)> body);

} // namespace flagtree

#endif // FLAGTREE_SUBTILES_SHAPES_H
