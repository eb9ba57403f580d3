// Error, gamma and Bessel functions. The coefficients that are not plain
// fractions are least-squares fits at Chebyshev nodes, good to 1.5e-7.

#include "Expansions.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using llvm::numbers::pi, llvm::numbers::sqrt2;

namespace flagtree::expansions {

/// `exp(factor * x^2)`, where `factor` is a power of two. The square of the
/// upper half of `x` is exact.
static Expr expOfSquare(Expr x, double factor) {
  Expr size = abs(x).min(20),
       high = (size.bits() & -4096).bitcast(getElementTypeOrSelf(x));
  return exp(high * high * factor) *
         exp((size - high) * (size + high) * factor);
}

static Expr scaledTail(Expr size) {
  Expr t = size.like(2) / (size + 2);
  return t * evaluatePolynomial(t - 0.5,
                                {0.510791356, 0.687160609, 0.558943131,
                                 0.145775768, -0.172032349, -0.103846131,
                                 0.0979371932, 0.0556459775, -0.076967983,
                                 -0.0208554448, 0.0436956928, 0.00311702767});
}

static Expr erfcx(Expr x) {
  Expr tail = scaledTail(abs(x));
  return (x < 0).select(expOfSquare(x, 1) * 2 - tail, tail);
}

static Expr erfc(Expr x) {
  Expr tail = scaledTail(abs(x)) * expOfSquare(x, -1);
  return (x < 0).select(-tail + 2, tail);
}

static Expr normalCdf(Expr x) {
  Expr tail = scaledTail(abs(x) * (1 / sqrt2)) * expOfSquare(x, -0.5) * 0.5;
  return (x < 0).select(tail, -tail + 1);
}

/// `erfinv(x)`, given `1 - x^2` without cancellation.
static Expr invertErf(Expr x, Expr complement) {
  Expr w = -log(complement), root = sqrt(w);
  Expr near = evaluatePolynomial(
      w - 2.5, {1.50140936, 0.246640278, -0.00417738847, -0.00125272523,
                0.000218345887, -4.97306967e-06, -3.46309307e-06,
                4.68266974e-07, 2.32648001e-08, -8.94141409e-09});
  Expr middle = evaluatePolynomial(
      root - 3.4, {3.23478364, 1.00664794, 0.00397484758, -0.00259202147,
                   0.00146790813, -0.000941245981, 0.00069820055,
                   -0.000357143908, -5.96320919e-06, 5.79563529e-05});
  Expr far = evaluatePolynomial(root - 7.4, {7.27237613, 1.00819042,
                                             -0.000499151004, 1.31063907e-05,
                                             2.84151104e-06, -8.15142514e-07,
                                             3.05688441e-07, -5.63021831e-08});
  return x * (w < 5).select(
                 near,
                 (root < 4.5).select(middle, (w == kInfinity).select(w, far)));
}

static Expr erfcinv(Expr x) { return invertErf(-x + 1, x * (-x + 2)); }

/// Stirling's series, four steps up for small arguments.
static Expr logGammaOfPositive(Expr x) {
  Expr isSmall = x < 4, z = isSmall.select(x + 4, x), inverse = x.like(1) / z;
  Expr series =
      inverse * evaluatePolynomial(inverse * inverse,
                                   {1 / 12., -1 / 360., 1 / 1260., -1 / 1680.});
  Expr steps = isSmall.select(x * (x + 1) * (x + 2) * (x + 3), x.like(1));
  return (z - 0.5) * (log(z) - 1) - log(steps) +
         (series + (0.5 * std::log(2 * pi) - 0.5));
}

static Expr lgamma(Expr x) {
  Expr direct = logGammaOfPositive(abs(x));
  Expr reflected = -(log(abs(sinPi(x)) * (1 / pi)) + log(abs(x)) + direct);
  return (abs(x) == kInfinity)
      .select(abs(x), (x < 0).select(reflected, direct));
}

static Expr tgamma(Expr x) {
  Expr size = exp(lgamma(x)), sine = sinPi(x);
  return (x < 0).select((sine == 0).select(x.like(kNaN), copySign(size, sine)),
                        copySign(size, x));
}

/// The modified Bessel function: its power series, then its asymptotic one.
template <int Order> static Expr besselI(Expr x) {
  constexpr int kTerms = 24, kAsymptoticTerms = 7;
  Expr size = abs(x), quarterSquare = x * x * 0.25, series = x.like(1);
  for (int k = kTerms; k > 0; --k)
    series = series * quarterSquare * (1.0 / (k * (k + Order))) + 1;
  SmallVector<double> terms{1};
  for (int k = 1; k < kAsymptoticTerms; ++k)
    terms.push_back(terms.back() * ((2 * k - 1) * (2 * k - 1) - 4 * Order) /
                    (8 * k));
  Expr root = exp(size * 0.5);
  Expr large = root * evaluatePolynomial(x.like(1) / size, terms) /
               sqrt(size.min(1e3) * (2 * pi)) * root;
  Expr result =
      (size < 12).select(Order == 0 ? series : series * size * 0.5, large);
  return Order == 0 ? result : copySign(result, x);
}

std::optional<Expr> expandSpecial(StringRef name, Expr x) {
  auto *function =
      StringSwitch<Expr (*)(Expr)>(name)
          .Case("erfc", erfc)
          .Case("erfcx", erfcx)
          .Case("erfinv",
                [](Expr x) { return invertErf(x, (-x + 1) * (x + 1)); })
          .Case("erfcinv", erfcinv)
          .Case("normcdf", normalCdf)
          .Case("normcdfinv", [](Expr x) { return erfcinv(x * 2) * -sqrt2; })
          .Case("lgamma", lgamma)
          .Case("tgamma", tgamma)
          .Case("cyl_bessel_i0", besselI<0>)
          .Case("cyl_bessel_i1", besselI<1>)
          .Default(nullptr);
  return function ? std::optional(function(x)) : std::nullopt;
}

} // namespace flagtree::expansions
