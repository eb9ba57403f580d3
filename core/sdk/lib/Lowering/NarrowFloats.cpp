#include "flagtree/Lowering/NarrowFloats.h"
#include "FloatFormats.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace flagtree {

bool isNarrowFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type)) &&
         getElementBits(type) < 32;
}

void computeInF32(Builder &b, Operation *op) {
  Type f32 = b.getF32Type();
  b.setInsertionPoint(op);
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrowFloat(operand.get().getType()))
      operand.set(Expr(b, operand.get()).to(f32));
  b.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    Type narrow = result.getType();
    if (!isNarrowFloat(narrow))
      continue;
    result.setType(withElementType(narrow, f32));
    auto rounded = arith::TruncFOp::create(b, narrow, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

bool isArithmetic(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() &&
         !isa<arith::SelectOp, arith::BitcastOp, arith::ExtFOp,
              arith::TruncFOp>(op);
}

static void retypeConstant(arith::ConstantOp constant) {
  Type bits = getBitsType(getElementTypeOrSelf(constant.getType()));
  if (auto scalar = dyn_cast<FloatAttr>(constant.getValue()))
    constant.setValueAttr(
        IntegerAttr::get(bits, scalar.getValue().bitcastToAPInt()));
  else if (auto tile = dyn_cast<DenseElementsAttr>(constant.getValue()))
    constant.setValueAttr(tile.bitcast(bits));
}

static Expr convert(Expr value, FloatType to, bool towardZero,
                    TypePredicate isNative) {
  auto from = cast<FloatType>(getElementTypeOrSelf(value));
  if (isNarrowFloat(from))
    value = isNative(from) ? value.to(value.getBuilder().getF32Type())
                           : decodeFloat(value.bits(), from);
  if (!towardZero && (!isNarrowFloat(to) || (isNative(to) && !from.isF64())))
    return value.to(to);
  return encodeFloat(value, to, towardZero).bitcast(to);
}

void holdFloatsAsBits(Operation *root, TypePredicate isHeld,
                      TypePredicate isNative) {
  // Conversions are expanded last: the native ones need their floats again.
  struct Conversion {
    Operation *op;
    Type from, to;
  };
  SmallVector<Conversion> conversions;
  root->walk([&](Operation *op) {
    if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      conversions.push_back({op, getElementTypeOrSelf(op->getOperand(0)),
                             getElementTypeOrSelf(op->getResult(0))});
    else if (isa<arith::ConstantOp>(op) &&
             isHeld(getElementTypeOrSelf(op->getResult(0))))
      retypeConstant(cast<arith::ConstantOp>(op));
  });
  retypeElements(root, [&](Type element) {
    return isHeld(element) ? getBitsType(element) : element;
  });
  for (auto [op, from, to] : conversions) {
    Builder b(op->getLoc(), op);
    auto rounding = dyn_cast<arith::TruncFOp>(op);
    bool towardZero = rounding && rounding.getRoundingmode() ==
                                      arith::RoundingMode::toward_zero;
    Expr result = convert(Expr(b, op->getOperand(0)).bitcast(from),
                          cast<FloatType>(to), towardZero, isNative);
    replaceOp(op, Value(isHeld(to) ? result.bits() : result));
  }
  eraseDeadCode(root);
}

} // namespace flagtree
