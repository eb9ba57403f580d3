// Each step leaves operations that later steps take care of. What remains on
// tensors is signed arithmetic in 32 and 64 bits, and plain conversions.

#include "Passes/Passes.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::ascend {
#define GEN_PASS_DEF_LEGALIZEINTEGERS
#include "Passes.h.inc"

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

/// Two estimates in `f32` come within 1 of the quotient, on the vector unit.
static Expr divideWords(Expr x, Expr y) {
  Type f32 = x.getBuilder().getF32Type(), i32 = x.getBuilder().getI32Type();
  auto estimate = [&](Expr dividend) {
    return (dividend.to(f32) / y.to(f32)).min(0x1.fffffep30).to(i32);
  };
  auto negativeSize = [](Expr number) { return number.min(-number); };
  Expr quotient = estimate(x);
  quotient = quotient + estimate(x - quotient * y);
  Expr rest = x - quotient * y, outward = ((x ^ y) >> 31) | 1;
  Expr isTooFar = (rest != 0) & ((rest ^ x) < 0),
       isTooNear = negativeSize(rest) <= negativeSize(y);
  return isTooFar.select(quotient - outward,
                         isTooNear.select(quotient + outward, quotient));
}

static void expandDivision(Builder &b, Operation *op, bool isSigned) {
  if (!(isSigned ? isa<DivSIOp, RemSIOp>(op) : isa<DivUIOp, RemUIOp>(op)) ||
      !isTile(op->getResult(0)))
    return;
  Expr x(b, op->getOperand(0)), y(b, op->getOperand(1)), quotient = x;
  if (int64_t divisor = y.getConstant().value_or(0);
      divisor > 0 && llvm::isPowerOf2_64(divisor)) {
    int shift = llvm::Log2_64(divisor);
    quotient = isSigned
                   ? (x + ((x >> (getBits(x) - 1)) & (divisor - 1))) >> shift
                   : x.unsignedShiftRight(shift);
  } else if (isSigned && getBits(x) == 64) {
    return;
  } else {
    quotient = isSigned ? divideWords(x, y) : divideUnsigned(x, y);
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

/// The vendor's compiler compares `i64` tiles element by element.
static void compareInWords(Builder &b, CmpIOp comparison) {
  if (!isTile(comparison) || isUnsigned(comparison))
    return;
  bool isScalarFirst = comparison.getLhs().getDefiningOp<tensor::SplatOp>();
  auto tile = comparison.getOperand(isScalarFirst).getDefiningOp<ExtSIOp>();
  auto splat =
      comparison.getOperand(!isScalarFirst).getDefiningOp<tensor::SplatOp>();
  if (!tile || !splat || getBits(tile.getIn()) != 32)
    return;
  auto compare = [&](Value x, Value y) -> Value {
    return CmpIOp::create(b, comparison.getPredicate(), isScalarFirst ? y : x,
                          isScalarFirst ? x : y);
  };
  auto repeat = [&](Value scalar) -> Value {
    return tensor::SplatOp::create(b, scalar, getShape(comparison));
  };
  // Against a number beyond their range, all words compare as zero does.
  Expr wide(b, splat.getInput()), word = wide.to(b.getI32Type());
  Expr fits(b, repeat(word.to(wide.getType()) == wide));
  replaceOp(comparison,
            Value(fits.select(compare(tile.getIn(), repeat(word)),
                              repeat(compare(wide.like(0), wide)))));
}

static void simplifyConversion(Builder &b, Operation *op) {
  if (!isa<ExtSIOp, ExtUIOp, TruncIOp>(op) || !isTile(op->getResult(0)))
    return;
  Expr x(b, op->getOperand(0)), result(b, op->getResult(0));
  Type to = getElementTypeOrSelf(result), i32 = b.getI32Type();
  if (isa<TruncIOp>(op)) {
    if (to.isInteger(1))
      replaceOp(op, Value((x.to(i32) & 1) != 0));
    return;
  }
  unsigned bits = getBits(x);
  Type wide = getBits(result) < 32 ? i32 : to;
  if (bits == 1) {
    Expr zero = Expr::constant(b, withElementType(x.getType(), i32), 0);
    return replaceOp(
        op, Value(x.select(zero.like(isa<ExtSIOp>(op) ? -1 : 1), zero).to(to)));
  }
  auto earlier = Value(x).getDefiningOp<TruncIOp>();
  if (!earlier && isa<ExtSIOp>(op))
    return;
  Expr source = Expr(b, earlier ? earlier.getIn() : x).to(wide);
  unsigned spare = getElementBits(wide) - bits;
  replaceOp(op, Value((isa<ExtSIOp>(op) ? (source << spare) >> spare
                                        : source & llvm::maxUIntN(bits))
                          .to(to)));
}

static void selectBooleans(Builder &b, SelectOp select) {
  if (!isTile(select) || !getElementTypeOrSelf(select).isInteger(1))
    return;
  Expr condition(b, select.getCondition());
  replaceOp(select, Value((condition & select.getTrueValue()) |
                          ((!condition) & select.getFalseValue())));
}

/// Where only a selection of two `i64` tiles uses a comparison, the vendor's
/// compiler asks for bytes from the library function that gives bits.
static void selectEachSide(Builder &b, SelectOp select) {
  auto comparison = select.getCondition().getDefiningOp<CmpIOp>();
  auto isUniform = [](Value tile) {
    return matchPattern(tile, m_Constant()) ||
           tile.getDefiningOp<tensor::SplatOp>();
  };
  if (!isTile(select.getCondition()) || getBits(select) != 64 ||
      (comparison && getBits(comparison.getLhs()) == 64) ||
      llvm::any_of(select->getOperands().drop_front(), isUniform))
    return;
  Expr condition(b, select.getCondition()), zero = Expr(b, select).like(0);
  replaceOp(select, Value(condition.select(select.getTrueValue(), zero) |
                          condition.select(zero, select.getFalseValue())));
}

namespace {
struct LegalizeIntegers : impl::LegalizeIntegersBase<LegalizeIntegers> {
  void runOnOperation() override {
    Operation *kernel = getOperation();
    rewriteEach<MulUIExtendedOp>(kernel, multiplyByHalves);
    rewriteEach(kernel, convertThroughWords);
    rewriteEach(kernel, computeInWords);
    for (bool isSigned : {false, true})
      rewriteEach(kernel, [&](Builder &b, Operation *op) {
        expandDivision(b, op, isSigned);
      });
    rewriteEach<CmpIOp>(kernel, compareInWords);
    rewriteEach(kernel, useSignedOperations);
    // The first round may itself extend what was truncated.
    for (int round = 0; round < 2; ++round)
      rewriteEach(kernel, simplifyConversion);
    rewriteEach<SelectOp>(kernel, selectBooleans);
    rewriteEach<SelectOp>(kernel, selectEachSide);
  }
};
} // namespace
} // namespace flagtree::ascend
