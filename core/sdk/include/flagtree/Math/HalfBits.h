// Operations on an `f16` whose bits are in an `i32`, for a unit without floats.

#ifndef FLAGTREE_MATH_HALFBITS_H
#define FLAGTREE_MATH_HALFBITS_H

#include "flagtree/Support/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace flagtree {

inline Expr isHalfNaN(Expr bits) { return (bits & 0x7fff) > 0x7c00; }

Expr compareHalves(mlir::arith::CmpFPredicate predicate, Expr lhs, Expr rhs);

/// `integer` times two to the power of `scale`, which is not positive.
Expr convertToHalf(Expr integer, bool isSigned, int scale);

/// Rounds towards zero. Of infinities, `flagtree-define-arithmetic` leaves only
/// the negative.
Expr convertFromHalf(Expr bits, mlir::Type type);

} // namespace flagtree

#endif // FLAGTREE_MATH_HALFBITS_H
