#include "Expansions.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using llvm::numbers::ln10, llvm::numbers::ln2, llvm::numbers::pi;

namespace flagtree::expansions {

Expr abs(Expr x) { return x.call<math::AbsFOp>(); }
Expr exp(Expr x) { return x.call<math::ExpOp>(); }
Expr log(Expr x) { return x.call<math::LogOp>(); }
Expr sqrt(Expr x) { return x.call<math::SqrtOp>(); }
static Expr floor(Expr x) { return x.call<math::FloorOp>(); }
static Expr toFloat(Expr integer) {
  return integer.to(integer.getBuilder().getF32Type());
}
static Expr fromBits(Expr bits) {
  return bits.bitcast(bits.getBuilder().getF32Type());
}

Expr copySign(Expr magnitude, Expr sign) {
  return fromBits((magnitude.bits() & INT32_MAX) | (sign.bits() & INT32_MIN));
}

Expr evaluatePolynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = sum * x + coefficient;
  return sum;
}

static Expr truncate(Expr x) { return copySign(floor(abs(x)), x); }

static Expr roundAway(Expr x) {
  Expr whole = floor(abs(x));
  return copySign((abs(x) - whole >= 0.5).select(whole + 1, whole), x);
}

static Expr roundToEven(Expr x) {
  constexpr double kNoFraction = 1 << 23;
  return copySign(
      (abs(x) < kNoFraction).select(abs(x) + kNoFraction - kNoFraction, x), x);
}

Expr log1p(Expr x) {
  Expr sum = x + 1;
  return ((sum == 1) | (sum == kInfinity))
      .select(x, log(sum) * (x / (sum - 1)));
}

static Expr expm1(Expr x) {
  Expr series = evaluatePolynomial(x, {1, 1 / 2., 1 / 6., 1 / 24., 1 / 120.,
                                       1 / 720., 1 / 5040., 1 / 40320.});
  return (abs(x) < 0.5).select(x * series, exp(x) - 1);
}

static Expr cosh(Expr x) {
  Expr root = exp(abs(x) * 0.5);
  return root * 0.5 * root + root.like(0.5) / (root * root);
}

static Expr sinh(Expr x) {
  Expr grown = expm1(abs(x));
  return copySign(
      (abs(x) > 20).select(cosh(x), (grown + grown / (grown + 1)) * 0.5), x);
}

static Expr asinh(Expr x) {
  Expr size = abs(x), square = x * x;
  return copySign((size > 1e4)
                      .select(log(size) + ln2,
                              log1p(size + square / (sqrt(square + 1) + 1))),
                  x);
}

static Expr acosh(Expr x) {
  Expr excess = x - 1;
  return (x < 1).select(
      x.like(kNaN),
      (x > 1e4).select(log(x) + ln2,
                       log1p(excess + sqrt(excess * (excess + 2)))));
}

static Expr atanh(Expr x) {
  Expr size = abs(x);
  return (size > 1).select(x.like(kNaN),
                           copySign(log1p(size * 2 / (-size + 1)) * 0.5, x));
}

static Expr cbrt(Expr x) {
  Expr size = abs(x), guess = exp(log(size) * (1 / 3.));
  Expr root = guess - (guess - size / (guess * guess)) * (1 / 3.);
  return ((size == 0) | (size == kInfinity)).select(x, copySign(root, x));
}

/// For `x` between -1/2 and 1/2.
static Expr sinPiNearZero(Expr x) {
  Expr angle = x * pi;
  return angle *
         evaluatePolynomial(angle * angle,
                            {1, -1 / 6., 1 / 120., -1 / 5040., 1 / 362880.,
                             -1 / 39916800., 1 / 6227020800.});
}

static Expr negateIfOdd(Expr x, Expr whole) {
  return (floor(whole * 0.5) * 2 == whole).select(x, -x);
}

Expr sinPi(Expr x) {
  Expr whole = roundToEven(x);
  return negateIfOdd(sinPiNearZero(x - whole), whole);
}

static Expr cosPi(Expr x) {
  Expr whole = roundToEven(x);
  return negateIfOdd(sinPiNearZero(-abs(x - whole) + 0.5), whole);
}

/// `x * 2^power`, in steps that cannot overflow on their own.
static Expr scale(Expr x, Expr power) {
  power = power.call<arith::MaxSIOp>(-378).call<arith::MinSIOp>(381);
  // The largest step comes last, so that a subnormal result rounds once.
  Expr last = power.max(-126).min(127),
       second = (power - last).max(-126).min(127);
  for (Expr step : {power - last - second, second, last})
    x = x * fromBits((step + 127) << 23);
  return x;
}

/// The exponent of a finite number that is not zero.
static Expr getExponent(Expr x) {
  Expr isTiny = abs(x) < 0x1p-126;
  Expr field = isTiny.select(abs(x) * 0x1p24, abs(x)).bits() >> 23;
  return field - isTiny.select(field.like(127 + 24), field.like(127));
}

static Expr ilogb(Expr x) {
  Expr exponent = getExponent(x);
  return (abs(x) > 0)
      .select((abs(x) == kInfinity).select(exponent.like(INT32_MAX), exponent),
              exponent.like(INT32_MIN));
}

static Expr exp10(Expr x) {
  constexpr double kLog10Of2 = ln2 / ln10, kHigh = 0x1.344p-2;
  x = x.max(-50).min(50);
  Expr power = roundToEven(x * (1 / kLog10Of2));
  Expr rest = x - power * kHigh - power * (kLog10Of2 - kHigh);
  return scale(exp(rest * ln10), power.to(x.getBuilder().getI32Type()));
}

static Expr hypot(Expr x, Expr y) {
  Expr larger = abs(x).call<arith::MaximumFOp>(abs(y)),
       ratio = abs(x).call<arith::MinimumFOp>(abs(y)) / larger;
  Expr length = (larger == 0).select(larger, larger * sqrt(ratio * ratio + 1));
  return ((abs(x) == kInfinity) | (abs(y) == kInfinity))
      .select(x.like(kInfinity), length);
}

static Expr nextAfter(Expr x, Expr toward) {
  Expr bits = x.bits();
  Expr stepped = fromBits(((x < toward) ^ (x < 0)).select(bits + 1, bits - 1));
  Expr next =
      (x == 0).select(copySign(fromBits(bits.like(1)), toward), stepped);
  return (x == toward)
      .select(toward, ((x == x) & (toward == toward)).select(next, x + toward));
}

/// Exact long division, by as many bits at a time as products keep exact.
static Expr fmod(Expr x, Expr y, FindGreatest findGreatest) {
  constexpr int kBitsPerStep = 10, kWidestGap = 127 + 149;
  Builder &b = x.getBuilder();
  Expr isValid = (abs(x) < kInfinity) & (abs(y) > 0),
       divides = isValid & (abs(x) >= abs(y));
  Expr dividend = divides.select(abs(x), x.like(1)),
       divisor = divides.select(abs(y), x.like(1));
  Expr gap = getExponent(dividend) - getExponent(divisor);
  Value widest = !isa<ShapedType>(gap.getType()) ? Value(gap)
                 : findGreatest                  ? findGreatest(gap)
                                                 : i32(b, kWidestGap);
  // Both are scaled to [1, 2), and the remainder is scaled up before each step.
  Expr unit = scale(divisor, -getExponent(divisor)),
       high = fromBits(unit.bits() & -4096), low = unit - high;
  Expr steps = Expr(b, widest) / kBitsPerStep + 1;
  Values state = createLoop(
      steps.like(0), steps, 1, {scale(dividend, -getExponent(dividend)), gap},
      [&](Expr, ValueRange carried) {
        Expr left(b, carried[1]), shift = left.min(kBitsPerStep);
        Expr rest = Expr(b, carried[0]) * fromBits((shift + 127) << 23),
             quotient = floor(rest / unit);
        rest = rest - quotient * high - quotient * low;
        return Values{(rest < 0).select(rest + unit, rest), left - shift};
      });
  Expr rest = copySign(scale({b, state[0]}, getExponent(divisor)), x);
  return divides.select(rest, isValid.select(x, x.like(kNaN)));
}

std::optional<Expr> expandElementary(StringRef name, ArrayRef<Expr> inputs,
                                     FindGreatest findGreatest) {
  if (inputs.size() == 3)
    return std::nullopt;
  if (name == "fmod")
    return fmod(inputs[0], inputs[1], findGreatest);
  if (inputs.size() == 2) {
    auto *binary =
        StringSwitch<Expr (*)(Expr, Expr)>(name)
            .Case("copysign", copySign)
            .Case("hypot", hypot)
            .Case("rhypot",
                  [](Expr x, Expr y) { return x.like(1) / hypot(x, y); })
            .Case("nextafter", nextAfter)
            .Cases({"ldexp", "scalbn"}, scale)
            .Case("fdim",
                  [](Expr x, Expr y) {
                    return (x <= y).select(x.like(0), x - y);
                  })
            .Case(
                "powi",
                [](Expr x, Expr n) { return x.call<math::PowFOp>(toFloat(n)); })
            .Case("fadd_rn", [](Expr x, Expr y) { return x + y; })
            .Case("fsub_rn", [](Expr x, Expr y) { return x - y; })
            .Case("fmul_rn", [](Expr x, Expr y) { return x * y; })
            .Default(nullptr);
    return binary ? std::optional(binary(inputs[0], inputs[1])) : std::nullopt;
  }
  auto *unary =
      StringSwitch<Expr (*)(Expr)>(name)
          .Cases({"trunc", "float2int_rz", "float2ll_rz"}, truncate)
          .Cases({"round", "llround"}, roundAway)
          .Cases({"roundeven", "llrint", "float2int_rn", "float2ll_rn"},
                 roundToEven)
          .Cases({"float2int_rd", "float2ll_rd"}, floor)
          .Cases({"float2int_ru", "float2ll_ru"},
                 [](Expr x) { return x.call<math::CeilOp>(); })
          .Cases({"int2float_rn", "ll2float_rn"}, toFloat)
          .Case("log1p", log1p)
          .Case("expm1", expm1)
          .Case("exp10", exp10)
          .Case("sinh", sinh)
          .Case("cosh", cosh)
          .Case("tanh", tanh)
          .Case("asinh", asinh)
          .Case("acosh", acosh)
          .Case("atanh", atanh)
          .Case("cbrt", cbrt)
          .Case("rcbrt", [](Expr x) { return x.like(1) / cbrt(x); })
          .Case("frcp_rn", [](Expr x) { return x.like(1) / x; })
          .Case("frsqrt_rn", [](Expr x) { return x.like(1) / sqrt(x); })
          .Case("saturate",
                [](Expr x) { return (x > 0).select(x.min(1), x.like(0)); })
          .Case("sinpi", sinPi)
          .Case("cospi", cosPi)
          .Case("ilogb", ilogb)
          .Case("logb",
                [](Expr x) {
                  return ((abs(x) > 0) & (abs(x) < kInfinity))
                      .select(toFloat(getExponent(x)), log(abs(x)));
                })
          .Default(nullptr);
  return unary ? std::optional(unary(inputs[0]))
               : expandSpecial(name, inputs[0]);
}

} // namespace flagtree::expansions
