#include "flagtree/Dialect/Tile/Folds.h"
#include "flagtree/Lowering/NarrowFloats.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"
#include "flagtree/Transforms/Passes.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_WIDENCOMBINERS
#include "flagtree/Transforms/Passes.h.inc"

/// Whether `op` would mean something else with `f32` for its narrow floats.
static bool needsOwnType(Operation *op) {
  if (llvm::none_of(op->getOperandTypes(), isNarrowFloat) &&
      llvm::none_of(op->getResultTypes(), isNarrowFloat))
    return false;
  if (op->hasTrait<OpTrait::Elementwise>())
    return isa<arith::BitcastOp, arith::TruncFOp, arith::SIToFPOp,
               arith::UIToFPOp>(op) ||
           llvm::any_of(op->getResults(), isTile);
  return !isa<arith::ConstantOp, scf::IfOp, scf::YieldOp, tile::YieldOp>(op);
}

static void widenInside(Builder &b, Operation *op) {
  Type f32 = b.getF32Type();
  if (isa<arith::ConstantOp>(op))
    return;
  // What is still narrow is a constant, or comes from outside the combiner.
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrowFloat(operand.get().getType()))
      operand.set(Expr(b, operand.get()).to(f32));
  for (Value result : op->getResults())
    if (isNarrowFloat(result.getType()))
      result.setType(f32);
  if (isa<arith::ExtFOp>(op) && op->getResult(0).getType() == f32)
    replaceOp(op, op->getOperand(0));
}

static void widen(Builder &b, Operation *op) {
  if (!isa<tile::ReduceOp, tile::ScanOp>(op))
    return;
  Block &combiner = op->getRegion(0).front();
  if (!isNarrowRounding(combiner) || llvm::any_of(combiner, [](Operation &top) {
        return holdsAny(&top, needsOwnType);
      }))
    return;
  for (Value argument : combiner.getArguments())
    if (isNarrowFloat(argument.getType()))
      argument.setType(b.getF32Type());
  for (Operation &top : llvm::make_early_inc_range(combiner))
    rewriteEach(&top, widenInside);
  computeInF32(b, op);
}

namespace {
struct WidenCombiners : impl::WidenCombinersBase<WidenCombiners> {
  void runOnOperation() override { rewriteEach(getOperation(), widen); }
};
} // namespace
} // namespace flagtree
