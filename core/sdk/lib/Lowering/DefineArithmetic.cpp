#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_DEFINEARITHMETIC
#include "flagtree/Lowering/Passes.h.inc"

/// Divides by 1 instead of by 0, and where the quotient would overflow.
static void defineDivision(Builder &b, Operation *op, bool isSigned) {
  Expr dividend(b, op->getOperand(0)), divisor(b, op->getOperand(1));
  Expr traps = divisor == 0;
  if (isSigned)
    traps = traps |
            ((divisor == -1) &
             (dividend == llvm::minIntN(getElementBits(divisor.getType()))));
  op->setOperand(1, traps.select(divisor.like(1), divisor));
}

/// A shift by the width or more shifts every bit out.
static void defineShift(Builder &b, Operation *op) {
  Expr value(b, op->getOperand(0)), count(b, op->getOperand(1));
  int64_t longest = getElementBits(count.getType()) - 1;
  if (!isa<arith::ShRSIOp>(op))
    op->setOperand(0, count.like(longest).unsignedLess(count).select(
                          value.like(0), value));
  op->setOperand(1, count.call<arith::MinUIOp>(longest));
}

/// Saturates, and turns NaN into 0. LLVM's own saturating conversion would
/// take vectors apart.
static void defineConversion(Builder &b, Operation *op, bool isSigned) {
  Expr value(b, op->getOperand(0));
  Value result = op->getResult(0);
  int bits = getElementBits(result.getType());
  double limit = std::ldexp(1.0, bits - isSigned);
  Expr isTooLarge = value >= limit;
  op->setOperand(
      0, (value < limit)
             .select(value.max(isSigned ? -limit : 0.0), value.like(0)));
  b.setInsertionPointAfter(op);
  Value largest = Expr(b, result).like(isSigned ? llvm::maxIntN(bits) : -1);
  auto saturated = arith::SelectOp::create(b, isTooLarge, largest, result);
  result.replaceAllUsesExcept(saturated, saturated);
}

namespace {
struct DefineArithmetic : impl::DefineArithmeticBase<DefineArithmetic> {
  using Base::Base;

  void runOnOperation() override {
    using namespace arith;
    auto contract =
        FastMathFlagsAttr::get(&getContext(), FastMathFlags::contract);
    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (isa<DivSIOp, RemSIOp, DivUIOp, RemUIOp>(op))
        defineDivision(b, op, isa<DivSIOp, RemSIOp>(op));
      else if (isa<ShLIOp, ShRSIOp, ShRUIOp>(op))
        defineShift(b, op);
      else if (isa<FPToSIOp, FPToUIOp>(op))
        defineConversion(b, op, isa<FPToSIOp>(op));
      else if (fuseMultiplyAdd && isa<AddFOp, SubFOp, MulFOp>(op))
        op->setAttr(cast<ArithFastMathInterface>(op).getFastMathAttrName(),
                    contract);
    });
  }
};
} // namespace
} // namespace flagtree
