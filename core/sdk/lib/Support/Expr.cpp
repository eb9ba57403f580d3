#include "flagtree/Support/Expr.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace flagtree;

static Expr createConstant(ImplicitLocOpBuilder &builder, Type type,
                           TypedAttr element) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    element = DenseElementsAttr::get(shaped, Attribute(element));
  return {builder, arith::ConstantOp::create(builder, element)};
}

Expr Expr::getInteger(ImplicitLocOpBuilder &builder, Type type,
                      int64_t number) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element))
    return getFloat(builder, type, number);
  unsigned width = element.isIndex() ? 64 : getElementBits(element);
  APInt bits = APInt(64, number, /*isSigned=*/true).sextOrTrunc(width);
  return createConstant(builder, type, IntegerAttr::get(element, bits));
}

Expr Expr::getFloat(ImplicitLocOpBuilder &builder, Type type, double number) {
  return createConstant(builder, type,
                        FloatAttr::get(getElementTypeOrSelf(type), number));
}

std::optional<int64_t> Expr::getConstant() const {
  APInt number;
  if (!matchPattern(value, m_ConstantInt(&number)))
    return std::nullopt;
  return number.trySExtValue();
}

Expr Expr::apply(Binary kind, Expr rhs) const {
  using namespace arith;
  using F = CmpFPredicate;
  using I = CmpIPredicate;
  bool floats = isFloat(value);
  auto compare = [&](I integer, F real) {
    return like(floats ? builder->createOrFold<CmpFOp>(real, value, rhs)
                       : builder->createOrFold<CmpIOp>(integer, value, rhs));
  };
  // The folders of commutative operations look for a constant on the right.
  auto [first, second] =
      getConstant() ? std::pair(rhs, *this) : std::pair(*this, rhs);
  switch (kind) {
  case Binary::Add:
    return floats ? call<AddFOp>(rhs) : first.call<AddIOp>(second);
  case Binary::Sub:
    return floats ? call<SubFOp>(rhs) : call<SubIOp>(rhs);
  case Binary::Mul:
    return floats ? call<MulFOp>(rhs) : first.call<MulIOp>(second);
  case Binary::Div:
    return floats ? call<DivFOp>(rhs) : call<DivSIOp>(rhs);
  case Binary::Rem:
    return floats ? call<RemFOp>(rhs) : call<RemSIOp>(rhs);
  case Binary::And:
    return first.call<AndIOp>(second);
  case Binary::Or:
    return first.call<OrIOp>(second);
  case Binary::Xor:
    return first.call<XOrIOp>(second);
  case Binary::ShiftLeft:
    return call<ShLIOp>(rhs);
  case Binary::ShiftRight:
    return call<ShRSIOp>(rhs);
  case Binary::UnsignedShiftRight:
    return call<ShRUIOp>(rhs);
  case Binary::Min:
    return floats ? (rhs < *this).select(rhs, value) : call<MinSIOp>(rhs);
  case Binary::Max:
    return floats ? (rhs > *this).select(rhs, value) : call<MaxSIOp>(rhs);
  case Binary::Equal:
    return compare(I::eq, F::OEQ);
  case Binary::NotEqual:
    return compare(I::ne, F::UNE);
  case Binary::Less:
    return compare(I::slt, F::OLT);
  case Binary::LessEqual:
    return compare(I::sle, F::OLE);
  case Binary::Greater:
    return compare(I::sgt, F::OGT);
  case Binary::GreaterEqual:
    return compare(I::sge, F::OGE);
  case Binary::UnsignedLess:
    return compare(I::ult, F::OLT);
  }
  llvm_unreachable("every kind is handled");
}

Expr Expr::operator-() const {
  return isFloat(value) ? call<arith::NegFOp>() : like(0) - *this;
}

Expr Expr::select(Value ifTrue, Value ifFalse) const {
  return call<arith::SelectOp>(ifTrue, ifFalse);
}

Expr Expr::convert(Type element, bool isSigned) const {
  using namespace arith;
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return *this;
  auto cast = [&](auto op) {
    return like(builder->createOrFold<decltype(op)>(
        withElementType(getType(), element), value));
  };
  if (from.isIndex() || element.isIndex())
    return isSigned ? cast(IndexCastOp()) : cast(IndexCastUIOp());
  unsigned fromBits = getElementBits(from), toBits = getElementBits(element);
  if (isa<FloatType>(from) && isa<FloatType>(element)) {
    if (fromBits == toBits)
      return to(builder->getF32Type()).to(element);
    return fromBits < toBits ? cast(ExtFOp()) : cast(TruncFOp());
  }
  if (isa<FloatType>(from))
    return isSigned ? cast(FPToSIOp()) : cast(FPToUIOp());
  if (isa<FloatType>(element))
    return isSigned ? cast(SIToFPOp()) : cast(UIToFPOp());
  if (fromBits > toBits)
    return cast(TruncIOp());
  return isSigned ? cast(ExtSIOp()) : cast(ExtUIOp());
}

Expr Expr::bitcast(Type element) const {
  Type type = withElementType(getType(), element);
  if (type == getType())
    return *this;
  if (auto earlier = value.getDefiningOp<arith::BitcastOp>())
    return like(earlier.getIn()).bitcast(element);
  return like(builder->createOrFold<arith::BitcastOp>(type, value));
}

Expr Expr::bits() const {
  return bitcast(getElementTypeOrSelf(getBitsType(getType())));
}
