// Triton's CUDA libdevice is the libdevice of every backend. Its functions
// become MLIR's own operations where those exist, and `tile.math` otherwise.

#include "Converters.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace flagtree;

/// The operation for a function whose operands and result share a float type,
/// by its `double` name.
static StringRef getFloatOperation(StringRef function) {
  return StringSwitch<StringRef>(function)
#define SAME_NAME(NAME) Case(#NAME, "math." #NAME)
      .SAME_NAME(acos)
      .SAME_NAME(acosh)
      .SAME_NAME(asin)
      .SAME_NAME(asinh)
      .SAME_NAME(atan)
      .SAME_NAME(atan2)
      .SAME_NAME(atanh)
      .SAME_NAME(cbrt)
      .SAME_NAME(ceil)
      .SAME_NAME(copysign)
      .SAME_NAME(cos)
      .SAME_NAME(cosh)
      .SAME_NAME(erf)
      .SAME_NAME(erfc)
      .SAME_NAME(exp)
      .SAME_NAME(exp2)
      .SAME_NAME(expm1)
      .SAME_NAME(floor)
      .SAME_NAME(fma)
      .SAME_NAME(log)
      .SAME_NAME(log10)
      .SAME_NAME(log1p)
      .SAME_NAME(log2)
      .SAME_NAME(round)
      .SAME_NAME(rsqrt)
      .SAME_NAME(sin)
      .SAME_NAME(sinh)
      .SAME_NAME(sqrt)
      .SAME_NAME(tan)
      .SAME_NAME(tanh)
      .SAME_NAME(trunc)
#undef SAME_NAME
      .Case("fabs", "math.absf")
      .Case("pow", "math.powf")
      .Case("fmod", "arith.remf")
      .Cases({"rint", "nearbyint"}, "math.roundeven")
      .Cases({"fdivide", "fdiv_rn", "ddiv_rn"}, "arith.divf")
      .Cases({"fsqrt_rn", "dsqrt_rn"}, "math.sqrt")
      .Cases({"fma_rn", "fmaf_rn"}, "math.fma")
      .Default({});
}

/// Functions of one operand that only look at its bits.
static std::optional<Expr> inspectBits(StringRef function, Expr x) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  auto is = [&](std::initializer_list<StringRef> names) {
    return llvm::is_contained(names, function);
  };
  if (!isFloat(x)) {
    if (is({"abs", "llabs"}))
      return x.call<math::AbsIOp>();
    if (is({"popc", "popcll"}))
      return x.call<math::CtPopOp>();
    if (is({"clz", "clzll"}))
      return x.call<math::CountLeadingZerosOp>();
    return std::nullopt;
  }
  if (is({"isnanf", "isnand"}))
    return x != x;
  if (is({"isinff", "isinfd"}))
    return x.call<math::AbsFOp>() == kInfinity;
  if (is({"finitef", "isfinited"}))
    return x.call<math::AbsFOp>() < kInfinity;
  if (is({"signbitf", "signbitd"}))
    return x.bits() < 0;
  return std::nullopt;
}

/// Triton has no `**`, so norms and GELUs square and cube with `pow`. Up to the
/// fourth power, a product is as exact as libdevice.
static std::optional<Expr> multiplyOut(Expr x, Value exponent) {
  double power = Expr(x.getBuilder(), exponent).getConstant().value_or(0);
  if (APFloat real(0.0); matchPattern(exponent, m_ConstantFloat(&real)))
    power = real.convertToDouble();
  if (power != 2 && power != 3 && power != 4)
    return std::nullopt;
  Expr square = x * x;
  return power == 2 ? square : square * (power == 3 ? x : square);
}

Converted flagtree::convertLibdevice(ImplicitLocOpBuilder &b, Operation *op) {
  auto call = dyn_cast<tt::ExternOp>(op);
  StringRef function = call ? call.getSymbol() : "";
  if (!function.consume_front("__nv_"))
    return std::nullopt;
  function.consume_front("fast_");
  Type type = call.getType(), element = getElementTypeOrSelf(type);
  ValueRange inputs = call.getArgs();

  if (inputs.size() == 1) {
    Expr x(b, inputs[0]);
    if (function.contains("_as_"))
      return Values{x.bitcast(element)};
    if (std::optional<Expr> result = inspectBits(function, x))
      return Values{result->unsignedTo(element)};
  }
  if (inputs.size() == 2 && inputs[0].getType() == type && isFloat(inputs[0]) &&
      llvm::is_contained({"pow", "powf", "powi", "powif"}, function))
    if (std::optional<Expr> power = multiplyOut({b, inputs[0]}, inputs[1]))
      return Values{*power};
  StringRef name = getFloatOperation(function);
  if (name.empty() && function.ends_with("f"))
    name = getFloatOperation(function.drop_back());
  if (name.empty())
    return Values{tile::MathOp::create(b, type, function, inputs)};
  return Values{
      b.create(b.getLoc(), b.getStringAttr(name), inputs, type)->getResult(0)};
}
