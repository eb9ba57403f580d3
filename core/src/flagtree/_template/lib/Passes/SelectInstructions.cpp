#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::vendor {
#define GEN_PASS_DEF_SELECTINSTRUCTIONS
#include "Passes.h.inc"

/// After `flagtree-split-tiles`, every load and store is a plain block copy.
template <typename Copy> static void selectCopy(Builder &b, Operation *access) {
  ValueRange withoutGuard = access->getOperands().drop_back();
  replaceOp(
      access,
      Copy::create(b, access->getResultTypes(), withoutGuard)->getResults());
}

static void doubleByAdding(Builder &b, arith::MulFOp product) {
  APFloat factor(0.0);
  if (matchPattern(product.getRhs(), m_ConstantFloat(&factor)) &&
      factor.isExactlyValue(2.0))
    replaceOp(product, Value(Expr(b, product.getLhs()) + product.getLhs()));
}

namespace {
struct SelectInstructions : impl::SelectInstructionsBase<SelectInstructions> {
  void runOnOperation() override {
    rewriteEach<tile::LoadOp>(getOperation(), selectCopy<CopyInOp>);
    rewriteEach<tile::StoreOp>(getOperation(), selectCopy<CopyOutOp>);
    rewriteEach<arith::MulFOp>(getOperation(), doubleByAdding);
  }
};
} // namespace
} // namespace flagtree::vendor
