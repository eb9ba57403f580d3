// The shapes of sub-tiles. Their tensors have no dimensions of size 1,
// which the vendor's compiler would pad; a single element is a `tensor<1xT>`.

#ifndef FLAGTREE_ASCEND_FIT_SHAPES_H
#define FLAGTREE_ASCEND_FIT_SHAPES_H

#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

namespace flagtree::ascend {

using Shape = llvm::SmallVector<int64_t>;
using Sizes = llvm::ArrayRef<int64_t>;

/// Vector instructions work on aligned blocks of this many bytes.
constexpr int64_t kBlockBytes = 32;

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
mlir::RankedTensorType getTensorType(Sizes sizes, mlir::Type element);

/// The sub-tiles of at most `limit` elements in which to walk `shape`.
Shape getChunk(Sizes shape, int64_t limit);
Slice getWhole(Builder &b, Sizes shape);

/// Emits loops over the sub-tiles of `shape`.
void forEachChunk(Builder &b, Sizes shape, Sizes chunk,
                  llvm::function_ref<void(const Slice &)> body);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_FIT_SHAPES_H
