// Queries that treat a scalar as a tile without dimensions.

#ifndef FLAGTREE_SUPPORT_TYPES_H
#define FLAGTREE_SUPPORT_TYPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace flagtree {

inline bool isTile(mlir::Value value) {
  return mlir::isa<mlir::RankedTensorType>(value.getType());
}

inline bool isFloat(mlir::Value value) {
  return mlir::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(value));
}

inline llvm::ArrayRef<int64_t> getShape(mlir::Value value) {
  auto shaped = mlir::dyn_cast<mlir::ShapedType>(value.getType());
  return shaped ? shaped.getShape() : llvm::ArrayRef<int64_t>();
}

inline mlir::Type withElementType(mlir::Type type, mlir::Type element) {
  if (auto shaped = mlir::dyn_cast<mlir::ShapedType>(type))
    return shaped.clone(element);
  return element;
}

inline unsigned getElementBits(mlir::Type type) {
  return mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

/// The size of an element in memory, where a boolean takes a byte.
inline int64_t getElementBytes(mlir::Type type) {
  return llvm::divideCeil(getElementBits(type), 8);
}

/// The integer type of the same shape and width as `type`.
inline mlir::Type getBitsType(mlir::Type type) {
  return withElementType(
      type, mlir::IntegerType::get(type.getContext(), getElementBits(type)));
}

} // namespace flagtree

#endif // FLAGTREE_SUPPORT_TYPES_H
