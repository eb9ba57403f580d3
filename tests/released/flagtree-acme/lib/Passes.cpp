#include "flagtree/Lowering/Passes.h"
#include "flagtree/Plugin.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::vendor {
#define GEN_PASS_DECL
#define GEN_PASS_DEF_DOUBLEBYADDING
#include "Passes.h.inc"

struct DoubleByAdding : impl::DoubleByAddingBase<DoubleByAdding> {
  void runOnOperation() override {
    rewriteEach<arith::MulFOp>(getOperation(), [](Builder &b,
                                                  arith::MulFOp product) {
      APFloat factor(0.0);
      if (matchPattern(product.getRhs(), m_ConstantFloat(&factor)) &&
          factor.isExactlyValue(2.0))
        replaceOp(product, Value(Expr(b, product.getLhs()) + product.getLhs()));
    });
  }
};

#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace flagtree::vendor

void flagtree::registerPlugin(DialectRegistry &registry) {
  registerLowering(registry);
  vendor::registerPasses();
}
