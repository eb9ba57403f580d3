// The scalar unit has only integers, so it compares and converts floats by
// their bits.

#include "Emit/Vectors.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::rpu {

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
  auto bitsOf = [&](Value half) { return Expr(b, BitsOp::create(b, half)); };
  if (auto comparison = dyn_cast<CmpFOp>(op))
    return {compareHalves(comparison.getPredicate(), bitsOf(x),
                          bitsOf(operands[1]))};
  if (isa<SIToFPOp, UIToFPOp>(op))
    return {
        HalfOp::create(b, convertToHalf(x, isa<SIToFPOp>(op), getScale(op)))};
  if (isa<FPToSIOp, FPToUIOp>(op))
    return {convertFromHalf(bitsOf(x), type)};
  if (isa<BitcastOp>(op) && x.getType() != type)
    return {type.isF16() ? Value(HalfOp::create(b, x.to(b.getI32Type())))
                         : bitsOf(x).to(type)};
  if (isa<IndexCastOp, IndexCastUIOp, BitcastOp>(op))
    return {isa<IndexCastOp>(op) ? x.to(type) : x.unsignedTo(type)};
  if (isFloat(x) && type.isF16()) {
    Value result = applyToVectors(b, op, operands);
    return result ? Values{getLane(b, result, i32(b, 0))} : Values();
  }
  if (!isa<ArithDialect>(op->getDialect()))
    return {};
  return cloneOnto(b, op, operands, convertIndex);
}

} // namespace flagtree::rpu
