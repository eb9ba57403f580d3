#include "Passes/Passes.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::ascend {
#define GEN_PASS_DEF_LEGALIZEINTEGERS
#include "Passes.h.inc"

static unsigned getBits(Value value) { return getElementBits(value.getType()); }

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

static void expandDivision(Builder &b, Operation *op) {
  if (!isa<DivSIOp, RemSIOp>(op) || !isTile(op->getResult(0)) ||
      getBits(op->getResult(0)) == 64)
    return;
  Expr x(b, op->getOperand(0)), y(b, op->getOperand(1));
  Expr quotient = divideWords(x, y);
  replaceOp(op, Value(isa<DivSIOp>(op) ? quotient : x - quotient * y));
}

/// The vendor's compiler compares `i64` tiles element by element.
static void compareInWords(Builder &b, CmpIOp comparison) {
  if (!isTile(comparison))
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
    rewriteEach(kernel, expandDivision);
    rewriteEach<CmpIOp>(kernel, compareInWords);
    // The first round may itself extend what was truncated.
    for (int round = 0; round < 2; ++round)
      rewriteEach(kernel, simplifyConversion);
    rewriteEach<SelectOp>(kernel, selectBooleans);
    rewriteEach<SelectOp>(kernel, selectEachSide);
  }
};
} // namespace
} // namespace flagtree::ascend
