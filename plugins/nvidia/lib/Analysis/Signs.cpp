#include "Analysis/Signs.h"
#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree::nvidia {

bool isSignedTileDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp>(op) && isTile(op->getResult(0));
}

bool mayShiftBelowZero(Value sum) {
  SetVector<Value> terms;
  terms.insert(sum);
  for (size_t i = 0; i < terms.size(); ++i) {
    Value term = terms[i];
    Operation *op = term.getDefiningOp();
    APInt number;
    if (!op) {
      if (isa<tt::FuncOp>(term.getParentBlock()->getParentOp()))
        return true;
    } else if (isa<arith::SubIOp>(op) ||
               (matchPattern(op, m_ConstantInt(&number)) &&
                number.isNegative())) {
      return true;
    } else if (isa<arith::AddIOp, arith::ExtSIOp, arith::TruncIOp,
                   arith::MinSIOp, arith::MaxSIOp, tt::ReshapeOp, tt::SplatOp>(
                   op) ||
               getDimensionSources(op)) {
      terms.insert_range(op->getOperands());
    }
  }
  return false;
}

Value buildSignCheck(Operation *division, LaunchPlan &plan) {
  Builder b(division->getLoc(), division);
  std::optional<Expr> holds =
      AccessAnalysis(b).getFull(Expr(b, division->getOperand(0)) >= 0);
  return holds && !holds->isZero() && plan.canBound(*holds) ? Value(*holds)
                                                            : Value();
}

} // namespace flagtree::nvidia
