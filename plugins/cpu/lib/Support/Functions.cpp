#include "Support/Functions.h"
#include "flagtree/Math/Functions.h"

using namespace mlir;
using namespace llvm::numbers;

namespace flagtree::cpu {

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

static Expr abs(Expr x) { return x.call<math::AbsFOp>(); }

/// The sum of `getCoefficient(i) * x^i` over the first `count` powers.
static Expr sumSeries(Expr x, int count,
                      function_ref<double(int)> getCoefficient) {
  Expr sum = x.like(getCoefficient(--count));
  while (count-- > 0)
    sum = sum * x + getCoefficient(count);
  return sum;
}

/// The angle of `(run, rise)`, which are not negative, nor both 0 or infinite.
static Expr findAngle(Expr rise, Expr run) {
  Expr isSteep = rise > run;
  Expr ratio = isSteep.select(run, rise) / isSteep.select(rise, run);
  // Beyond tan(pi / 8), the angle is taken from pi / 4.
  Expr isFar = ratio > sqrt2 - 1;
  Expr t = isFar.select((ratio - 1.0) / (ratio + 1.0), ratio), square = t * t;
  Expr rest = sumSeries(
      square, 8, [](int i) { return (i % 2 ? 1.0 : -1.0) / (2 * i + 3); });
  Expr angle = t * square * rest + t;
  angle = isFar.select(angle + pi / 4, angle);
  return isSteep.select(-angle + pi / 2, angle);
}

static Expr atan2(Expr y, Expr x) {
  Expr angle = findAngle(abs(y), abs(x));
  return (x.bits() < 0).select(-angle + pi, angle).call<math::CopySignOp>(y);
}

/// For a positive `x`. In `f64`, the logarithm keeps the digits that a large
/// result needs.
static Expr power(Expr x, Expr y) {
  Type f64 = x.getBuilder().getF64Type();
  constexpr int kFractionBits = 52;
  Expr bits = x.to(f64).bits();
  Expr exponent = (bits - llvm::bit_cast<int64_t>(inv_sqrt2)) >> kFractionBits;
  Expr fraction = (bits - (exponent << kFractionBits)).bitcast(f64);
  Expr t = (fraction - 1.0) / (fraction + 1.0);
  Expr logarithm =
      t * sumSeries(t * t, 7, [](int i) { return 2 * log2e / (2 * i + 1); }) +
      exponent.to(x.getBuilder().getI32Type()).to(f64);
  Expr product = (logarithm * y.to(f64)).min(200.0).max(-200.0);
  // This leaves the nearest integer in the lowest bits.
  constexpr double kShift = 3.0 * (int64_t(1) << (kFractionBits - 1));
  Expr shifted = product + kShift;
  Expr result = sumSeries(product - (shifted - kShift), 9, [](int i) {
    return std::pow(ln2, i) / std::tgamma(i + 1);
  });
  return (result.bits() + (shifted.bits() << kFractionBits))
      .bitcast(f64)
      .to(x.getBuilder().getF32Type());
}

static std::optional<Attempt> attemptBinary(StringRef name, Expr x, Expr y) {
  auto isOrdinary = [](Expr size) { return (size > 0.0) & (size < kInfinity); };
  if (name == "atan2")
    return Attempt{atan2(x, y), !isOrdinary(abs(x) + abs(y))};
  if (name == "pow")
    return Attempt{power(x, y), !(isOrdinary(x) & (abs(y) < kInfinity))};
  return std::nullopt;
}

std::optional<Attempt> attemptFunction(StringRef name, ArrayRef<Expr> inputs) {
  Expr x = inputs[0];
  if (inputs.size() > 1)
    return attemptBinary(name, x, inputs[1]);
  // Huge angles need the C library's exact reduction.
  if (llvm::is_contained({"sin", "cos", "tan"}, name))
    return Attempt{name == "sin"   ? expandSin(x)
                   : name == "cos" ? expandCos(x)
                                   : expandSin(x) / expandCos(x),
                   abs(x) >= kLargestReducedAngle};
  auto findOtherSide = [&] {
    return ((-x + 1.0) * (x + 1.0)).call<math::SqrtOp>();
  };
  if (name == "asin")
    return Attempt{atan2(x, findOtherSide()), {}};
  if (name == "acos")
    return Attempt{atan2(findOtherSide(), x), {}};
  if (name == "atan")
    return Attempt{atan2(x, x.like(1.0)), {}};
  if (name == "log10")
    return Attempt{x.call<math::LogOp>() * log10e, {}};
  return std::nullopt;
}

} // namespace flagtree::cpu
