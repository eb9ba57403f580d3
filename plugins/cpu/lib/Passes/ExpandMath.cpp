#include "Passes/Passes.h"
#include "Runtime/Libdevice.h"
#include "Support/Builders.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Math/Functions.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_EXPANDMATH
#include "Passes.h.inc"

static bool isInstruction(Operation *op) {
  using namespace math;
  return isa<AbsFOp, AbsIOp, CeilOp, CopySignOp, CountLeadingZerosOp, CtPopOp,
             FloorOp, FmaOp, RoundEvenOp, RoundOp, RsqrtOp, SqrtOp, TruncOp>(
      op);
}

static std::string getLibdeviceName(Operation *op) {
  bool isSingle =
      !isa<tile::MathOp>(op) && getElementTypeOrSelf(op->getResult(0)).isF32();
  return getMathFunction(op).str() + (isSingle ? "f" : "");
}

static Value callPerLane(Builder &b, Operation *op) {
  Value result = op->getResult(0);
  Values lanes;
  for (int64_t lane = 0; lane < getLanes(result); ++lane) {
    Values arguments = op->getOperands();
    for (Value &argument : arguments)
      if (getLanes(argument) > 1)
        argument = b.createOrFold<vector::ExtractOp>(argument, lane);
    lanes.push_back(callRuntime(b, getLibdeviceName(op), arguments,
                                getElementTypeOrSelf(result)));
  }
  if (lanes.size() == 1)
    return lanes.front();
  return vector::FromElementsOp::create(b, result.getType(), lanes);
}

/// Huge angles need the C library's exact reduction.
static Value expandTrigonometric(Builder &b, Operation *op) {
  Expr x(b, op->getOperand(0));
  Value isHuge = x.call<math::AbsFOp>() >= kLargestReducedAngle;
  Value result = isa<math::SinOp>(op) ? expandSin(x) : expandCos(x),
        anyHuge = isHuge;
  if (getLanes(x) > 1)
    anyHuge = vector::ReductionOp::create(b, vector::CombiningKind::OR, isHuge);
  return createIf(
      b, anyHuge, x.getType(),
      [&] {
        return Values{Expr(b, isHuge).select(callPerLane(b, op), result)};
      },
      [&] { return Values{result}; })[0];
}

namespace {
struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    // MLIR's approximation loses the sign of zero.
    rewriteEach<math::ErfOp>(getOperation(), [](Builder &b, math::ErfOp erf) {
      Expr x(b, erf.getOperand());
      replaceOp(erf, Value(x.call<math::ErfOp>().call<math::CopySignOp>(x)));
    });
    RewritePatternSet patterns(&getContext());
    populatePolynomialApproximateErfPattern(patterns);

    walkAndApplyPatterns(getOperation(), std::move(patterns));
    expandFunctions(getOperation(),
                    llvm::IsaPred<math::ExpOp, math::Exp2Op, math::LogOp,
                                  math::Log2Op, math::TanhOp>);

    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (getMathFunction(op).empty() || isInstruction(op))
        return;
      if (isa<math::SinOp, math::CosOp>(op) &&
          getElementTypeOrSelf(op->getResult(0)).isF32())
        return replaceOp(op, expandTrigonometric(b, op));
      if (findLibdeviceFunction(getLibdeviceName(op))) {
        if (getLanes(op->getResult(0)) > 1)
          remarkDeclined(op->getLoc(), "vectors",
                         getLibdeviceName(op) +
                             " is a library call for each element",
                         "in fp32, exp, exp2, log, log2, sin, cos, tanh and "
                         "erf work on vectors");
        return replaceOp(op, callPerLane(b, op));
      }
      op->emitError("the function '")
          << getLibdeviceName(op) << "' is not supported on the CPU";
      signalPassFailure();
    });
  }
};
} // namespace
} // namespace flagtree::cpu
