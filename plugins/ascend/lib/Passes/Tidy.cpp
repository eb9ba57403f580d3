// MLIR's canonical forms are not all ones that the vendor's compiler reads, so
// this only folds.

#include "Dialect/Vendor.h"
#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/Barriers.h"
#include "flagtree/SubTiles/Tensors.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_TIDY
#include "Passes.h.inc"

static Value createFill(Builder &b, Value scalar, Sizes shape) {
  // The vendor's compiler has no fill for booleans.
  if (scalar.getType().isInteger(1)) {
    Type word = b.getI32Type();
    return arith::CmpIOp::create(
        b, arith::CmpIPredicate::eq,
        createFill(b, Expr(b, scalar).unsignedTo(word), shape),
        createFill(b, Expr::constant(b, word, 1), shape));
  }
  return linalg::FillOp::create(
             b, scalar,
             createEmpty(b, RankedTensorType::get(shape, scalar.getType())))
      .getResult(0);
}

/// A constant at the top of the kernel would take its buffer throughout.
static void fillAtUses(Builder &b, Operation *op) {
  SplatElementsAttr constant;
  if (!isa<tensor::SplatOp>(op) && !matchPattern(op, m_Constant(&constant)))
    return;
  Value scalar =
      constant
          ? arith::ConstantOp::create(b, constant.getSplatValue<TypedAttr>())
          : op->getOperand(0);
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    b.setInsertionPoint(use.getOwner());
    use.set(createFill(b, scalar, getShape(use.get())));
  }
  op->erase();
}

/// The vendor's compiler would truncate a tensor of no dimensions, and abort.
static void truncateBeforeSplat(Builder &b, arith::TruncIOp op) {
  if (auto splat = op.getIn().getDefiningOp<tensor::SplatOp>())
    replaceOp(op, Value(tensor::SplatOp::create(
                      b, Expr(b, splat.getInput()).to(getElementTypeOrSelf(op)),
                      getShape(op))));
}

/// On the cube core, a loop may be left with nothing but a barrier. The
/// vendor's compiler then erases values that the barrier's conditions still
/// use.
static void markBarrier(Builder &b, Operation *op) {
  if (tt::isBarrier(op) && op->getParentOfType<scf::IfOp>())
    MarkOp::create(b, i32(b, 0))->setAttr("keep", b.getUnitAttr());
}

namespace {
struct Tidy : impl::TidyBase<Tidy> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerVendorDialects(registry);
  }

  void runOnOperation() override {
    Operation *kernel = getOperation();
    if (marksBarriers)
      rewriteEach(kernel, markBarrier);
    rewriteEach<arith::TruncIOp>(kernel, truncateBeforeSplat);
    (void)applyPatternsGreedily(
        kernel, RewritePatternSet(&getContext()),
        GreedyRewriteConfig().setRegionSimplificationLevel(
            GreedySimplifyRegionLevel::Disabled));
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance(kernel);
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
    rewriteEach(kernel, fillAtUses);
  }
};
} // namespace
} // namespace flagtree::ascend
