// Functions of `f32` tensors, built from what the vector unit has: arithmetic,
// `exp`, `log`, `sqrt`, `floor` and `ceil`.

#ifndef FLAGTREE_ASCEND_PASSES_FUNCTIONS_H
#define FLAGTREE_ASCEND_PASSES_FUNCTIONS_H

#include "flagtree/Support/Expr.h"

namespace flagtree::ascend {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// `name` is the function's name in C or libdevice, without the `f`.
std::optional<Expr> expandElementary(llvm::StringRef name,
                                     llvm::ArrayRef<Expr> inputs);
std::optional<Expr> expandSpecial(llvm::StringRef name, Expr x);

Expr abs(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
Expr sqrt(Expr x);
Expr copySign(Expr magnitude, Expr sign);
Expr sinPi(Expr x);

/// The coefficients start with the constant one.
Expr evaluatePolynomial(Expr x, llvm::ArrayRef<double> coefficients);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_PASSES_FUNCTIONS_H
