// Conversions between float formats, in integer arithmetic.

#ifndef FLAGTREE_LOWERING_FLOATFORMATS_H
#define FLAGTREE_LOWERING_FLOATFORMATS_H

#include "flagtree/Support/Expr.h"

namespace flagtree {

/// The `f32` that the integers `bits` stand for in `format`.
Expr decodeFloat(Expr bits, mlir::FloatType format);

/// The bits, in the smaller `format`, of an `f32` or `f64`. Like a GPU, 8-bit
/// formats saturate at their greatest finite value.
Expr encodeFloat(Expr value, mlir::FloatType format, bool towardZero);

} // namespace flagtree

#endif // FLAGTREE_LOWERING_FLOATFORMATS_H
