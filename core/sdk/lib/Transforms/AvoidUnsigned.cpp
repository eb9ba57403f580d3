// Each rewrite leaves operations that later ones take care of.

#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {

#define GEN_PASS_DEF_AVOIDUNSIGNED
#include "flagtree/Transforms/Passes.h.inc"

using namespace arith;

static unsigned getBits(Value value) { return getElementBits(value.getType()); }
static int64_t getSignBit(Value value) { return llvm::minIntN(getBits(value)); }

static bool isUnsigned(Operation *op) {
  return isa<DivUIOp, RemUIOp, MinUIOp, MaxUIOp, ShRUIOp>(op) ||
         isUnsignedComparison(op);
}

static void multiplyByHalves(Builder &b, MulUIExtendedOp product) {
  Expr x(b, product.getLhs()), y(b, product.getRhs());
  replaceOp(product, {x * y, multiplyHighByHalves(x, y)});
}

static Value convertUnsignedToFloat(Expr x, Type to) {
  if (getBits(x) < 64)
    return x
        .unsignedTo(x.getBuilder().getIntegerType(getBits(x) < 32 ? 32 : 64))
        .to(to);
  // The bit that is shifted out still counts for rounding.
  return (x < 0).select((x.unsignedShiftRight(1) | (x & 1)).to(to) * 2,
                        x.to(to));
}

/// `x` is within the range of `to`.
static Value convertFloatToUnsigned(Expr x, Type to) {
  if (getElementBits(to) < 32)
    return x.to(x.getBuilder().getI32Type()).to(to);
  double half = std::ldexp(1.0, getElementBits(to) - 1);
  Expr isLarge = x >= half, reduced = isLarge.select(x - half, x).to(to);
  return isLarge.select(reduced ^ getSignBit(reduced), reduced);
}

static void convertThroughWords(Builder &b, Operation *op) {
  if (!isa<UIToFPOp, SIToFPOp, FPToUIOp, FPToSIOp>(op))
    return;
  Expr x(b, op->getOperand(0));
  Type to = getElementTypeOrSelf(op->getResult(0));
  if (isa<UIToFPOp>(op))
    replaceOp(op, convertUnsignedToFloat(x, to));
  else if (isa<FPToUIOp>(op))
    replaceOp(op, convertFloatToUnsigned(x, to));
  else if (getElementBits(isFloat(x) ? to : x.getType()) < 32)
    replaceOp(op, Value(x.to(b.getI32Type()).to(to)));
}

static void computeInWords(Builder &b, Operation *op) {
  if (!isa<AddIOp, SubIOp, MulIOp, DivSIOp, RemSIOp, MinSIOp, MaxSIOp, ShLIOp,
           ShRSIOp, CmpIOp>(op) &&
      !isUnsigned(op))
    return;
  if (!isTile(op->getResult(0)) || getBits(op->getOperand(0)) >= 32)
    return;
  Type i32 = b.getI32Type(), narrow = getElementTypeOrSelf(op->getResult(0));
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(isUnsigned(op) ? Expr(b, operand).unsignedTo(i32)
                                      : Expr(b, operand).to(i32));
  op->setOperands(operands);
  if (isa<CmpIOp>(op))
    return;
  Value result = op->getResult(0);
  result.setType(operands[0].getType());
  b.setInsertionPointAfter(op);
  auto truncated =
      TruncIOp::create(b, withElementType(result.getType(), narrow), result);
  result.replaceAllUsesExcept(truncated, truncated);
}

static Expr divideUnsigned(Expr x, Expr y) {
  // Halving the dividend leaves a signed division that is at most 1 short.
  Expr isHuge = y < 0,
       quotient = (x.unsignedShiftRight(1) / isHuge.select(y.like(1), y)) << 1;
  quotient = isHuge.select(y.like(0), quotient);
  return (x - quotient * y).unsignedLess(y).select(quotient, quotient + 1);
}

static void expandDivision(Builder &b, Operation *op) {
  if (!isa<DivSIOp, RemSIOp, DivUIOp, RemUIOp>(op) || !isTile(op->getResult(0)))
    return;
  Expr x(b, op->getOperand(0)), y(b, op->getOperand(1)), quotient = x;
  if (int64_t divisor = y.getConstant().value_or(0);
      divisor > 0 && llvm::isPowerOf2_64(divisor)) {
    int shift = llvm::Log2_64(divisor);
    quotient = isUnsigned(op)
                   ? x.unsignedShiftRight(shift)
                   : (x + ((x >> (getBits(x) - 1)) & (divisor - 1))) >> shift;
  } else if (isUnsigned(op)) {
    quotient = divideUnsigned(x, y);
  } else {
    return;
  }
  replaceOp(op, Value(isa<DivSIOp, DivUIOp>(op) ? quotient : x - quotient * y));
}

static void useSignedOperations(Builder &b, Operation *op) {
  if (!isUnsigned(op) || !isTile(op->getResult(0)))
    return;
  Expr x(b, op->getOperand(0)), y(b, op->getOperand(1));
  auto flip = [](Expr number) { return number ^ getSignBit(number); };
  if (isa<ShRUIOp>(op))
    return replaceOp(
        op, Value((x >> y) & (((x.like(getSignBit(x)) >> y) << 1) ^ -1)));
  if (isa<MinUIOp, MaxUIOp>(op))
    return replaceOp(op, Value(flip(isa<MinUIOp>(op) ? flip(x).min(flip(y))
                                                     : flip(x).max(flip(y)))));
  CmpIPredicate predicate = cast<CmpIOp>(op).getPredicate();
  if (predicate == CmpIPredicate::ugt || predicate == CmpIPredicate::uge)
    std::swap(x, y);
  bool isStrict =
      predicate == CmpIPredicate::ult || predicate == CmpIPredicate::ugt;
  replaceOp(op, Value(isStrict ? flip(x) < flip(y) : flip(x) <= flip(y)));
}

namespace {
struct AvoidUnsigned : impl::AvoidUnsignedBase<AvoidUnsigned> {
  void runOnOperation() override {
    Operation *kernel = getOperation();
    rewriteEach<MulUIExtendedOp>(kernel, multiplyByHalves);
    rewriteEach(kernel, convertThroughWords);
    rewriteEach(kernel, computeInWords);
    rewriteEach(kernel, expandDivision);
    rewriteEach(kernel, useSignedOperations);
  }
};
} // namespace

} // namespace flagtree
