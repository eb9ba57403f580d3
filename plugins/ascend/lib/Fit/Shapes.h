// Tensors that live in the unified buffer. They have no dimensions of size 1,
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

inline Expr i64(Builder &b, int64_t number) {
  return Expr::constant(b, b.getI64Type(), number);
}
inline Expr boolean(Builder &b, bool holds) {
  return Expr::constant(b, b.getI1Type(), holds);
}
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

/// Booleans are packed in the unified buffer. They become bytes wherever they
/// are addressed or carried; other types stay as they are.
mlir::Type getStoredType(mlir::Type type);
mlir::Value toStored(Builder &b, mlir::Value value);
mlir::Value fromStored(Builder &b, mlir::Value stored, mlir::Type element);

mlir::Value createEmpty(Builder &b, mlir::RankedTensorType type);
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

#endif // FLAGTREE_ASCEND_FIT_SHAPES_H
