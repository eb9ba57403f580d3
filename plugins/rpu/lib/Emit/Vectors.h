// Operations on single fragments. An *operand* is a place, or an `f16` that
// stands for all lanes. Each writes to the place `to`, or to a new one if that
// is null, and returns where it wrote.

#ifndef FLAGTREE_RPU_EMIT_VECTORS_H
#define FLAGTREE_RPU_EMIT_VECTORS_H

#include "Passes/Passes.h"
#include "flagtree/Math/HalfBits.h"

namespace flagtree::rpu {

mlir::Value compute(Builder &b, Opcode opcode, mlir::Value lhs,
                    mlir::Value rhs = {}, mlir::Value to = {});
mlir::Value copy(Builder &b, mlir::Value operand, mlir::Value to = {});
/// Keeps the lanes of `to` that are outside `mask`.
void copyLanes(Builder &b, mlir::Value operand, mlir::Value to,
               mlir::Value mask);
mlir::Value transpose(Builder &b, mlir::Value operand);
mlir::Value repeatLane(Builder &b, mlir::Value operand, mlir::Value lane);

/// `operand` as a place, which is itself unless it is a scalar.
mlir::Value getPlace(Builder &b, mlir::Value operand);
mlir::Value getLane(Builder &b, mlir::Value operand, mlir::Value lane);
/// A place with zeros from lane `count` on.
mlir::Value keepLanes(Builder &b, mlir::Value operand, int64_t count);

/// An operand whose first `count` lanes are the scalars that `getScalar` gives.
mlir::Value gatherLanes(Builder &b, int64_t count,
                        llvm::function_ref<mlir::Value(Expr lane)> getScalar,
                        mlir::Value to = {});
/// Combines the first `count` lanes of `operand`, into every lane.
mlir::Value
reduceLanes(Builder &b, mlir::Value operand, int64_t count,
            llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> combine);

/// Applies the operation `op` on floats, or returns null if the chip cannot.
mlir::Value applyToVectors(Builder &b, mlir::Operation *op,
                           mlir::ValueRange operands, mlir::Value to = {});
/// Applies any elementwise operation to scalars, or returns nothing if the chip
/// cannot.
Values applyToScalars(Builder &b, mlir::Operation *op,
                      mlir::ValueRange operands);

inline Expr isNaN(Builder &b, mlir::Value scalar) {
  return isHalfNaN({b, BitsOp::create(b, scalar)});
}

} // namespace flagtree::rpu

#endif // FLAGTREE_RPU_EMIT_VECTORS_H
