// Branch-free functions that handle subnormals, infinities and NaN.
//
// MLIR has approximations of these too, but its `log` ignores subnormals, its
// `sin` and `cos` lose digits on large angles, and its `tanh` is less exact.
// The polynomials here are Chebyshev interpolants on each reduced range.

#include "Expansions.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace flagtree;
using expansions::kInfinity;
namespace numbers = llvm::numbers;

static constexpr int kFractionBits = 23, kBias = 127;

/// ln 2 in two parts. Multiples of the first, which is short, are exact.
static constexpr double kLn2High = 355.0 / 512,
                        kLn2Low = numbers::ln2 - kLn2High;

/// `a * b + c`, in one instruction where the processor has it.
template <typename B, typename C> static Expr multiplyAdd(Expr a, B b, C c) {
  constexpr auto kContract = arith::FastMathFlags::contract;
  Value product =
      arith::MulFOp::create(a.getBuilder(), a, a.like(b), kContract);
  return {a.getBuilder(),
          arith::AddFOp::create(a.getBuilder(), product, a.like(c), kContract)};
}

static Expr polynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, coefficient);
  return sum;
}

/// Adding this leaves the nearest integer in a float's lowest bits.
static constexpr double kRoundingShift = 3 << (kFractionBits - 1);

/// `e^r * 2^n` for `|r| <= ln(2)/2`, where `shifted` is `n + kRoundingShift`.
static Expr scaleExponential(Expr r, Expr shifted, Expr isZero) {
  Expr fraction = polynomial(
      r, {1, 1, 0.5, 0.166665769, 0.0416665545, 0.00836319488, 0.00139262034});
  // Two factors reach subnormals and infinity. A factor of zero spares masked
  // lanes the slow arithmetic on subnormals that some processors have.
  Expr exponent = shifted.bits() << kFractionBits, half = (shifted.bits() >> 1)
                                                          << kFractionBits;
  auto power = [&](Expr bits) {
    return (bits + (kBias << kFractionBits))
        .bitcast(r.getBuilder().getF32Type());
  };
  return fraction * power(half) *
         isZero.select(r.like(0), power(exponent - half));
}

static Expr expandExp(Expr x) {
  Expr clamped = x.max(-104.0).min(89.0);
  Expr shifted = multiplyAdd(clamped, numbers::log2e, kRoundingShift);
  Expr n = shifted - kRoundingShift;
  Expr r = multiplyAdd(n, -kLn2Low, multiplyAdd(n, -kLn2High, clamped));
  return scaleExponential(r, shifted, x < -104.0);
}

static Expr expandExp2(Expr x) {
  Expr clamped = x.max(-150.0).min(129.0);
  Expr shifted = clamped + kRoundingShift;
  Expr r = (clamped - (shifted - kRoundingShift)) * numbers::ln2;
  return scaleExponential(r, shifted, x <= -150.0);
}

Expr expansions::tanh(Expr x) {
  Expr magnitude = x.call<math::AbsFOp>(), z = x * x;
  Expr small =
      multiplyAdd(magnitude * z,
                  polynomial(z, {-0.333333332, 0.133333036, -0.0539592596,
                                 0.0217689187, -0.00834394551, 0.00229274482}),
                  magnitude);
  // The result is 1 from about 9 on.
  Expr large = x.like(1) - x.like(2) / (exp(magnitude.min(20.0) * 2) + 1);
  Expr size = (magnitude < 0.625).select(small, large);
  return getElementTypeOrSelf(x).isF32() ? size.call<math::CopySignOp>(x)
                                         : (x < 0).select(-size, size);
}

/// Splits `x` into `2^n * m` with `m` near 1, and combines `n` and `ln m`.
static Expr logarithm(Expr x, function_ref<Expr(Expr n, Expr lnM)> combine) {
  Type f32 = x.getBuilder().getF32Type();
  Expr isSubnormal = x < double(std::numeric_limits<float>::min());
  Expr bits = isSubnormal.select(x * double(1 << kFractionBits), x).bits();
  Expr exponent = (bits - x.like(numbers::inv_sqrt2).bits()) >> kFractionBits;
  Expr f = (bits - (exponent << kFractionBits)).bitcast(f32) - 1;
  Expr n =
      exponent.to(f32) - isSubnormal.select(x.like(kFractionBits), x.like(0));
  // ln(1 + f) = 2 atanh(s), and 2s = f - s f.
  Expr s = f / (f + 2), z = s * s;
  Expr tail = z * polynomial(z, {0.66666685, 0.399887784, 0.295800462});
  Expr finite = combine(n, multiplyAdd(s, tail - f, f));
  Expr special = (x == 0).select(x.like(-kInfinity),
                                 (x < 0).select(x.like(std::nan("")), x));
  return ((x > 0) & (x < kInfinity)).select(finite, special);
}

static Expr expandLog(Expr x) {
  return logarithm(x, [](Expr n, Expr lnM) {
    return multiplyAdd(n, kLn2High, multiplyAdd(n, kLn2Low, lnM));
  });
}

static Expr expandLog2(Expr x) {
  return logarithm(
      x, [](Expr n, Expr lnM) { return multiplyAdd(lnM, numbers::log2e, n); });
}

/// `sin(x + quarterTurns * pi/2)`.
static Expr sine(Expr x, int quarterTurns) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  // pi/2 in two parts, the first with 31 bits so that its multiples are exact.
  constexpr double kHigh = 0x1.921fb544p0, kLow = 0x1.0b4611a626331p-34;
  Expr shifted = multiplyAdd(x, 2 * numbers::inv_pi, kRoundingShift);
  Expr turns = (shifted - kRoundingShift).to(b.getF64Type());
  Expr r = multiplyAdd(turns, -kLow,
                       multiplyAdd(turns, -kHigh, x.to(b.getF64Type())))
               .to(b.getF32Type());
  Expr z = r * r, quadrant = shifted.bits() + quarterTurns;
  Expr odd = multiplyAdd(
      r * z, polynomial(z, {-0.166666647, 0.00833274799, -0.000195878298}), r);
  Expr even =
      polynomial(z, {1, -0.5, 0.0416666647, -0.00138883028, 2.45478808e-5});
  Expr magnitude = ((quadrant & 1) == 0).select(odd, even);
  return (magnitude.bits() ^ ((quadrant & 2) << 30)).bitcast(b.getF32Type());
}

Expr flagtree::expandSin(Expr x) { return (x == 0).select(x, sine(x, 0)); }
Expr flagtree::expandCos(Expr x) { return sine(x, 1); }

std::optional<Expr> expansions::expandExponential(StringRef name, Expr x) {
  auto *function = StringSwitch<Expr (*)(Expr)>(name)
                       .Case("exp", expandExp)
                       .Case("exp2", expandExp2)
                       .Case("log", expandLog)
                       .Case("log2", expandLog2)
                       .Default(nullptr);
  return function ? std::optional(function(x)) : std::nullopt;
}
