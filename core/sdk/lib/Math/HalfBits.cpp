#include "flagtree/Math/HalfBits.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree {

static constexpr int kFractionBits = 10, kBias = 15;
static constexpr int kSignBit = 0x8000, kInfinity = 0x7c00;

Expr compareHalves(CmpFPredicate predicate, Expr lhs, Expr rhs) {
  Builder &b = lhs.getBuilder();
  // Ordered as the floats are, with both zeros equal.
  auto rank = [](Expr bits) {
    return (bits < kSignBit).select(bits, bits.like(kSignBit) - bits);
  };
  Expr isUnordered = isHalfNaN(lhs) | isHalfNaN(rhs);
  StringRef name = stringifyEnum(predicate);
  std::optional<CmpIPredicate> relation =
      symbolizeCmpIPredicate(name.drop_front());
  if (!relation)
    relation = symbolizeCmpIPredicate(("s" + name.drop_front()).str());
  Value ifOrdered =
      relation ? Value(CmpIOp::create(b, *relation, rank(lhs), rank(rhs)))
               : isUnordered.like(name == "ord" || name == "true");
  return isUnordered.select(
      isUnordered.like(name.starts_with("u") || name == "true"), ifOrdered);
}

Expr convertToHalf(Expr integer, bool isSigned, int scale) {
  Builder &b = integer.getBuilder();
  Expr wide = isSigned ? integer.to(b.getI64Type())
                       : integer.unsignedTo(b.getI64Type());
  Expr isNegative = (wide < 0) & isSigned;
  Expr magnitude = isNegative.select(-wide, wide)
                       .call<MinUIOp>(UINT32_MAX)
                       .to(b.getI32Type());
  Expr normal = magnitude, exponent = i32(b, 31 + scale + kBias);
  for (int step = 16; step; step /= 2) {
    Expr isShort = normal.unsignedShiftRight(32 - step) == 0;
    normal = isShort.select(normal << step, normal);
    exponent = isShort.select(exponent - step, exponent);
  }
  // The leading bit, and a carry from rounding, add to the exponent.
  Expr dropped = exponent.max(1) - exponent + (31 - kFractionBits);
  Expr isZero = (magnitude == 0) | (dropped > 31);
  dropped = dropped.min(31);
  Expr kept = normal.unsignedShiftRight(dropped),
       rest = normal << (i32(b, 32) - dropped);
  Expr roundsUp = i32(b, INT32_MIN).unsignedLess(rest | (kept & 1));
  Expr bits = ((exponent.max(1) - 1) << kFractionBits) + kept +
              roundsUp.unsignedTo(b.getI32Type());
  bits = isZero.select(i32(b, 0), bits.min(kInfinity));
  return isNegative.select(bits | kSignBit, bits);
}

Expr convertFromHalf(Expr bits, Type type) {
  Builder &b = bits.getBuilder();
  Expr exponent = ((bits & kInfinity) >> kFractionBits) - kBias;
  Expr significand = (bits & ((1 << kFractionBits) - 1)) | (1 << kFractionBits);
  Expr magnitude =
      (exponent < 0)
          .select(i32(b, 0), (significand << exponent.max(0)) >> kFractionBits);
  Expr number = (bits < kSignBit).select(magnitude, -magnitude).to(type);
  return (exponent > kBias)
      .select(number.like(llvm::minIntN(getElementBits(type))), number);
}

} // namespace flagtree
