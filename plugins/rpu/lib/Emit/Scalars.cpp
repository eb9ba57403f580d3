// The scalar unit has only integers, so it compares and converts floats by
// their bits.

#include "Emit/Vectors.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::rpu {

static constexpr int kFractionBits = 10, kBias = 15;
static constexpr int kSignBit = 0x8000, kInfinity = 0x7c00;

static Expr compare(Builder &b, CmpFPredicate predicate, Value lhs, Value rhs) {
  // Ordered as the floats are, with both zeros equal.
  auto rank = [&](Value scalar) {
    Expr bits(b, BitsOp::create(b, scalar));
    return (bits < kSignBit).select(bits, bits.like(kSignBit) - bits);
  };
  Expr isUnordered = isNaN(b, lhs) | isNaN(b, rhs);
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

/// `integer` times two to the power of `scale`, which is not positive.
static Value toHalf(Expr integer, bool isSigned, int scale) {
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
  return HalfOp::create(b, isNegative.select(bits | kSignBit, bits));
}

/// Rounds towards zero. Of infinities, `flagtree-define-arithmetic` leaves only
/// the negative.
static Value toInteger(Builder &b, Value scalar, Type type) {
  Expr bits(b, BitsOp::create(b, scalar));
  Expr exponent = ((bits & kInfinity) >> kFractionBits) - kBias;
  Expr significand = (bits & ((1 << kFractionBits) - 1)) | (1 << kFractionBits);
  Expr magnitude =
      (exponent < 0)
          .select(i32(b, 0), (significand << exponent.max(0)) >> kFractionBits);
  Expr number = (bits < kSignBit).select(magnitude, -magnitude).to(type);
  return (exponent > kBias)
      .select(number.like(llvm::minIntN(getElementBits(type))), number);
}

Values applyToScalars(Builder &b, Operation *op, ValueRange operands) {
  auto convertIndex = [&](Type type) {
    return type.isIndex() ? b.getI32Type() : type;
  };
  Type type = convertIndex(getElementTypeOrSelf(op->getResult(0)));
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    if (APInt number; matchPattern(op, m_ConstantInt(&number)))
      return {Expr::constant(b, type, number.getSExtValue())};
    APFloat number(0.0);
    return matchPattern(op, m_ConstantFloat(&number))
               ? Values{f16(b, number.convertToDouble())}
               : Values();
  }
  Expr x(b, operands.front());
  if (auto comparison = dyn_cast<CmpFOp>(op))
    return {compare(b, comparison.getPredicate(), x, operands[1])};
  if (isa<SIToFPOp, UIToFPOp>(op))
    return {toHalf(x, isa<SIToFPOp>(op), getScale(op))};
  if (isa<FPToSIOp, FPToUIOp>(op))
    return {toInteger(b, x, type)};
  if (isa<BitcastOp>(op) && x.getType() != type)
    return {type.isF16() ? Value(HalfOp::create(b, x.to(b.getI32Type())))
                         : Expr(b, BitsOp::create(b, x)).to(type)};
  if (isa<IndexCastOp, IndexCastUIOp, BitcastOp>(op))
    return {isa<IndexCastOp>(op) ? x.to(type) : x.unsignedTo(type)};
  if (isFloat(x) && type.isF16()) {
    Value result = applyToVectors(b, op, operands);
    return result ? Values{getLane(b, result, i32(b, 0))} : Values();
  }
  if (!isa<ArithDialect>(op->getDialect()))
    return {};
  return b
      .create(b.getLoc(), op->getName().getIdentifier(), operands,
              SmallVector<Type>(op->getNumResults(), type),
              op->getAttrDictionary().getValue())
      ->getResults();
}

} // namespace flagtree::rpu
