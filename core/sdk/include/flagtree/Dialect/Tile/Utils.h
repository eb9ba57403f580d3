// What backends ask of tile IR's operations, and how they build some.

#ifndef FLAGTREE_DIALECT_TILE_UTILS_H
#define FLAGTREE_DIALECT_TILE_UTILS_H

#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Support/Builders.h"

namespace flagtree {

bool isDot(mlir::Operation *op);
bool isWrite(mlir::Operation *op);
bool isReshape(mlir::Operation *op);

/// Whether `tile` is a constant or a splat, so that its elements are all equal.
bool isUniform(mlir::Value tile);

/// Whether the 1-D `tile` counts up by one, except where it wraps. Returns the
/// fewest bits that it does so in.
std::optional<unsigned> findCounting(mlir::Value tile);

/// Whether `op` is a reshape that only adds or drops dimensions of size 1.
bool isSqueeze(mlir::Operation *op);

/// Whether `op` is part of what a window does where its guard fails.
bool isInFallback(mlir::Operation *op);

/// For a remark: "load", "store" or "atomic".
llvm::StringRef describeAccess(mlir::Operation *op);

/// For a remark, such as "64 x 32" or "1024-element".
std::string describeShape(llvm::ArrayRef<int64_t> shape);

/// Whether `value` is an argument of a kernel, and an address.
bool isPointerArgument(mlir::Value value);

/// For each dimension of `from`, the same one of `to`, or -1 if its size is 1.
/// The two shapes differ only in dimensions of size 1.
llvm::SmallVector<int64_t> matchDimensions(llvm::ArrayRef<int64_t> from,
                                           llvm::ArrayRef<int64_t> to);

/// For each dimension of the operand of a broadcast, a transpose or a squeeze,
/// that of the result, or -1. Nothing for another operation.
std::optional<llvm::SmallVector<int64_t>> findOperandDims(mlir::Operation *op);

/// The name of the elementwise function that `op` is, such as `exp` or `fmod`.
/// Empty for plain arithmetic and other operations.
llvm::StringRef getMathFunction(mlir::Operation *op);

mlir::Value createEmpty(Builder &b, mlir::Type type);

/// `update` makes the new element from the old one and from `inputs`.
mlir::Value createAtomic(
    Builder &b, mlir::Type type, mlir::Value addresses, mlir::Value mask,
    mlir::ValueRange inputs,
    llvm::function_ref<mlir::Value(Expr old, mlir::ValueRange inputs)> update);

mlir::Value
createReduce(Builder &b, mlir::Type type, mlir::Value input, int axis,
             llvm::function_ref<mlir::Value(Expr, mlir::Value)> combine);

/// Replaces `dot` with one whose factors and sum have other element types.
void retypeDot(Builder &b, mlir::Operation *dot, mlir::Type factors,
               mlir::Type sum);

} // namespace flagtree

#endif // FLAGTREE_DIALECT_TILE_UTILS_H
