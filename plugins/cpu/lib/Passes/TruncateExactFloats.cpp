#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_TRUNCATEEXACTFLOATS
#include "Passes.h.inc"

/// bf16 holds every integer up to this magnitude.
static constexpr int64_t kLargestExact = 256;

/// It follows only operations that are defined for all operands.
static ConstantIntRanges findRange(Value integer, int depth = 4) {
  using namespace arith;
  if (APInt known; matchPattern(integer, m_ConstantInt(&known)))
    return ConstantIntRanges::constant(known);
  auto range = ConstantIntRanges::maxRange(getElementBits(integer.getType()));
  Operation *op = integer.getDefiningOp();
  if (depth > 0 &&
      isa_and_present<AndIOp, AddIOp, SubIOp, ExtSIOp, ExtUIOp>(op))
    cast<InferIntRangeInterface>(op).inferResultRanges(
        llvm::map_to_vector(
            op->getOperands(),
            [&](Value operand) { return findRange(operand, depth - 1); }),
        [&](Value, const ConstantIntRanges &found) { range = found; });
  return range;
}

static bool isExact(Operation *op) {
  if (!isa<arith::SIToFPOp, arith::UIToFPOp>(op) ||
      !getElementTypeOrSelf(op->getResult(0)).isBF16())
    return false;
  ConstantIntRanges range = findRange(op->getOperand(0));
  return isa<arith::UIToFPOp>(op) ? range.umax().ule(kLargestExact)
                                  : range.smin().sge(-kLargestExact) &&
                                        range.smax().sle(kLargestExact);
}

namespace {
struct TruncateExactFloats
    : impl::TruncateExactFloatsBase<TruncateExactFloats> {
  void runOnOperation() override {
    rewriteEach(getOperation(), [](Builder &b, Operation *op) {
      if (!isExact(op))
        return;
      Value wide = b.clone(*op)->getResult(0);
      wide.setType(withElementType(wide.getType(), b.getF32Type()));
      Expr half =
          Expr(b, wide).bits().unsignedShiftRight(16).to(b.getI16Type());
      replaceOp(op, Value(half.bitcast(b.getBF16Type())));
    });
  }
};
} // namespace
} // namespace flagtree::cpu
