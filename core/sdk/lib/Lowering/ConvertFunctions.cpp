#include "flagtree/Dialect/TT/Barriers.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Lowering/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace flagtree {
#define GEN_PASS_DEF_CONVERTFUNCTIONS
#include "flagtree/Lowering/Passes.h.inc"

static void convert(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto old = dyn_cast<tt::FuncOp>(op)) {
    auto function =
        func::FuncOp::create(b, old.getName(), old.getFunctionType());
    function.setVisibility(old.getVisibility());
    function.setArgAttrsAttr(old.getArgAttrsAttr());
    function.getBody().takeBody(old.getBody());
  } else if (auto call = dyn_cast<tt::CallOp>(op)) {
    op->replaceAllUsesWith(func::CallOp::create(
        b, call.getCallee(), call.getResultTypes(), call.getArgs()));
  } else if (isa<tt::ReturnOp>(op)) {
    func::ReturnOp::create(b, op->getOperands());
  } else if (!tt::isBarrier(op) &&
             !isa<LLVM::AssumeOp, tt::GridWaitOp, tt::GridLaunchDependentsOp>(
                 op)) {
    return;
  }
  op->erase();
}

namespace {
struct ConvertFunctions : impl::ConvertFunctionsBase<ConvertFunctions> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach(getOperation(), [&](ImplicitLocOpBuilder &b, Operation *op) {
      if (tt::isBarrier(op) && keepBarriers)
        tile::BarrierOp::create(b);
      else if (tt::isBarrier(op))
        tile::GatherOp::create(b, b.getI32Type(), i64(b, 0), boolean(b, false),
                               i32(b, 0), /*isVolatile=*/true);
      convert(b, op);
    });
  }
};
} // namespace
} // namespace flagtree
