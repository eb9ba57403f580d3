// `name` is a function's name in C or libdevice, without the `f`.

#ifndef FLAGTREE_MATH_EXPANSIONS_H
#define FLAGTREE_MATH_EXPANSIONS_H

#include "flagtree/Math/Functions.h"
#include "flagtree/Support/Types.h"

namespace flagtree::expansions {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Of `f32`, from arithmetic alone.
std::optional<Expr> expandExponential(llvm::StringRef name, Expr x);
/// Of `f32`, from arithmetic, `exp`, `log`, `sqrt`, `floor` and `ceil`.
std::optional<Expr> expandElementary(llvm::StringRef name,
                                     llvm::ArrayRef<Expr> inputs,
                                     FindGreatest findGreatest);
std::optional<Expr> expandSpecial(llvm::StringRef name, Expr x);
/// Of `f16`, from arithmetic, `exp` and `log`.
std::optional<Expr> expandHalf(llvm::StringRef name, Expr x);

// These two serve both types.
Expr tanh(Expr x);
Expr log1p(Expr x);

Expr abs(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
Expr sqrt(Expr x);
Expr copySign(Expr magnitude, Expr sign);
Expr sinPi(Expr x);

/// The coefficients start with the constant one.
Expr evaluatePolynomial(Expr x, llvm::ArrayRef<double> coefficients);

} // namespace flagtree::expansions

#endif // FLAGTREE_MATH_EXPANSIONS_H
