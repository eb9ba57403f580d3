#include "FloatFormats.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace flagtree;

namespace {
struct Format {
  explicit Format(Type type) {
    const llvm::fltSemantics &semantics =
        cast<FloatType>(type).getFloatSemantics();
    auto bitsOf = [](const APFloat &value) -> int64_t {
      return value.bitcastToAPInt().getZExtValue();
    };
    width = getElementBits(type);
    fraction = APFloat::semanticsPrecision(semantics) - 1;
    bias = 1 - APFloat::semanticsMinExponent(semantics);
    largest = bitsOf(APFloat::getLargest(semantics));
    nan = bitsOf(APFloat::getNaN(semantics));
    hasNegativeZero = APFloat::getZero(semantics, true).isNegative();
    hasInfinity = APFloat::semanticsHasInf(semantics);
  }

  int64_t magnitudeMask() const { return llvm::maxIntN(width); }
  /// The exponent of the smallest subnormal.
  int tiniest() const { return 1 - bias - fraction; }

  int width, fraction, bias;
  int64_t largest, nan;
  bool hasNegativeZero, hasInfinity;
};
} // namespace

Expr flagtree::decodeFloat(Expr bits, FloatType format) {
  Type f32 = bits.getBuilder().getF32Type();
  Format from(format), to(f32);
  Expr wide = bits.unsignedTo(bits.getBuilder().getI32Type());
  int shift = to.fraction - from.fraction;
  if (from.bias == to.bias)
    return (wide << shift).bitcast(f32);

  Expr magnitude = wide & from.magnitudeMask();
  Expr normal = (magnitude << shift) + ((to.bias - from.bias) << to.fraction);
  Expr subnormal = magnitude.to(f32) * std::ldexp(1.0, from.tiniest());
  Expr result =
      (magnitude < (1 << from.fraction)).select(subnormal.bits(), normal);
  if (from.hasInfinity)
    result = (magnitude == from.largest + 1)
                 .select(wide.like(to.largest + 1), result);
  Expr isNaN = from.hasNegativeZero
                   ? magnitude > from.largest + from.hasInfinity
                   : wide == from.nan;
  result = isNaN.select(wide.like(to.nan), result);
  return (result | ((wide ^ magnitude) << (to.width - from.width)))
      .bitcast(f32);
}

Expr flagtree::encodeFloat(Expr value, FloatType format, bool towardZero) {
  Type source = getElementTypeOrSelf(value);
  Format from(source), to(format);
  Expr bits = value.bits(), magnitude = bits & from.magnitudeMask();
  Type narrow = getBitsType(format);
  int shift = from.fraction - to.fraction;
  auto round = [&](Expr number) {
    return towardZero ? number
                      : number + ((int64_t(1) << (shift - 1)) - 1) +
                            ((number >> shift) & 1);
  };
  Expr isNaN = value != value;
  // With the same exponents, subnormals, overflow and the sign come out right.
  if (from.bias == to.bias)
    return isNaN.select(bits.like(to.nan << shift), round(bits))
        .unsignedShiftRight(shift)
        .to(narrow);

  int64_t rebias = from.bias - to.bias;
  Expr units = magnitude.bitcast(source) * std::ldexp(1.0, -to.tiniest());
  units = units.min(double(int64_t(1) << to.fraction));
  if (!towardZero)
    units = units.call<math::RoundEvenOp>();
  Expr result = (magnitude < ((rebias + 1) << from.fraction))
                    .select(units.to(getBitsType(source)),
                            round(magnitude).unsignedShiftRight(shift) -
                                (rebias << to.fraction));
  bool keepsInfinity = to.width > 8;
  result = result.min(to.largest + (keepsInfinity && !towardZero));
  if (keepsInfinity && towardZero)
    result =
        (magnitude > from.largest).select(bits.like(to.largest + 1), result);
  Expr withSign =
      result | (bits ^ magnitude).unsignedShiftRight(from.width - to.width);
  result =
      to.hasNegativeZero ? withSign : (result == 0).select(result, withSign);
  return isNaN.select(bits.like(to.nan), result).to(narrow);
}
