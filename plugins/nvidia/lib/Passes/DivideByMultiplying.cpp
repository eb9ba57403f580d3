#include "Analysis/Alignment.h"
#include "Analysis/Signs.h"
#include "Passes/Passes.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_DIVIDEBYMULTIPLYING
#include "Passes.h.inc"

/// Whether Triton's AxisInfo derives contiguity, divisibility or constancy from
/// `division` that the multiplication would hide. Triton may use that to
/// vectorise an access, or to compute equal elements only once.
static bool revealsRuns(Operation *division, const Alignment &alignment) {
  return llvm::any_of(llvm::zip_equal(alignment.get(division->getResult(0)),
                                      alignment.get(division->getOperand(0))),
                      [](auto pair) {
                        auto [result, dividend] = pair;
                        return !(result == Runs{1, 1, dividend.constant});
                      });
}

namespace {
struct DivideByMultiplying
    : impl::DivideByMultiplyingBase<DivideByMultiplying> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel)
      return;
    SmallVector<Operation *> divisions;
    kernel.walk([&](Operation *op) {
      // The producer warp would wait for a scalar division in each iteration.
      bool isInDotLoop = isSchedulable(kernel) &&
                         isa<arith::DivSIOp, arith::RemSIOp>(op) &&
                         isa<scf::ForOp>(op->getParentOp()) &&
                         !op->getBlock()->getOps<tt::DotOp>().empty();
      if ((isSignedTileDivision(op) || isInDotLoop) &&
          getElementBits(op->getResult(0).getType()) == 32)
        divisions.push_back(op);
    });
    if (divisions.empty())
      return;
    Alignment alignment(kernel);
    llvm::erase_if(divisions,
                   [&](Operation *op) { return revealsRuns(op, alignment); });

    LaunchPlan plan(kernel);
    DenseMap<Value, std::pair<Value, Value>> constants;
    for (Operation *op : divisions) {
      Builder b(op->getLoc(), op);
      Value divisor = AccessAnalysis(b).getUniform(op->getOperand(1));
      if (!divisor || matchPattern(divisor, m_Constant()) ||
          !plan.isFixed(divisor))
        continue;
      auto &[multiplier, shift] = constants[divisor];
      if (!multiplier) {
        plan.require(Expr(b, divisor) > 0);
        multiplier =
            plan.derive(AddedArgument::Multiplier, b.getI32Type(), divisor);
        shift = plan.derive(AddedArgument::Shift, b.getI32Type(), divisor);
      }
      recordRewrite(kernel, "division");
      remarkDone(op->getLoc(), "division",
                 "multiplies by a reciprocal that the launcher computes");
      // Granlund and Montgomery's signed division by an invariant integer.
      Expr x(b, op->getOperand(0));
      auto repeat = [&](Value scalar) {
        return Expr(b, isTile(x) ? tt::SplatOp::create(b, x.getType(), scalar)
                                 : scalar);
      };
      Type i64 = b.getI64Type();
      Expr high = (x.to(i64) * repeat(multiplier).to(i64)) >> 32;
      Expr quotient =
          ((high.to(b.getI32Type()) + x) >> repeat(shift)) - (x >> 31);
      replaceOp(op, Value(isa<arith::DivSIOp>(op)
                              ? quotient
                              : x - quotient * op->getOperand(1)));
    }
    eraseDeadCode(kernel);
  }
};
} // namespace
} // namespace flagtree::nvidia
