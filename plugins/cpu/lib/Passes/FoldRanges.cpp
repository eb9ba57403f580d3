#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_FOLDRANGES
#include "Passes.h.inc"

/// The bounds of a constant, or of a `tl.arange`.
static std::optional<ConstantIntRanges> findBounds(Value tile) {
  while (
      isa_and_present<tt::ExpandDimsOp, tt::BroadcastOp>(tile.getDefiningOp()))
    tile = tile.getDefiningOp()->getOperand(0);
  if (APInt known; matchPattern(tile, m_ConstantInt(&known)))
    return ConstantIntRanges::constant(known);
  auto range = tile.getDefiningOp<tt::MakeRangeOp>();
  if (!range)
    return std::nullopt;
  return ConstantIntRanges::fromSigned(range.getStartAttr().getValue(),
                                       range.getEndAttr().getValue() - 1);
}

namespace {
struct FoldRanges : impl::FoldRangesBase<FoldRanges> {
  void runOnOperation() override {
    rewriteEach<arith::CmpIOp>(
        getOperation(), [](Builder &b, arith::CmpIOp op) {
          auto lhs = findBounds(op.getLhs()), rhs = findBounds(op.getRhs());
          if (!lhs || !rhs)
            return;
          if (std::optional<bool> holds = intrange::evaluatePred(
                  static_cast<intrange::CmpPredicate>(op.getPredicate()), *lhs,
                  *rhs))
            replaceOp(op, Value(Expr::constant(b, op.getType(), *holds)));
        });
  }
};
} // namespace
} // namespace flagtree::cpu
