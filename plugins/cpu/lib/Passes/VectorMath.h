// Branch-free `f32` functions, for scalars and vectors alike. All handle
// subnormals, infinities and NaN.

#ifndef FLAGTREE_CPU_PASSES_VECTORMATH_H
#define FLAGTREE_CPU_PASSES_VECTORMATH_H

#include "flagtree/Support/Expr.h"

namespace flagtree::cpu {

Expr expandExp(Expr x);
Expr expandExp2(Expr x);
Expr expandTanh(Expr x);
Expr expandLog(Expr x);
Expr expandLog2(Expr x);

/// Accurate only where `|x| < kLargestReducedAngle`.
Expr expandSin(Expr x);
Expr expandCos(Expr x);
constexpr double kLargestReducedAngle = 1 << 20;

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_PASSES_VECTORMATH_H
