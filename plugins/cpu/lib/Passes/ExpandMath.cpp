#include "Passes/Passes.h"
#include "Runtime/Libdevice.h"
#include "Support/Builders.h"
#include "Support/Functions.h"
#include "flagtree/Dialect/Tile/Tile.h"
#include "flagtree/Math/Functions.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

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

/// The name of a function of `f32`, without libdevice's `f`. Otherwise empty.
static StringRef getSingleFunction(Operation *op) {
  StringRef name = getMathFunction(op);
  if (name.empty() || !getElementTypeOrSelf(op->getResult(0)).isF32())
    return {};
  return isa<tile::MathOp>(op) && name.ends_with("f") ? name.drop_back() : name;
}

/// The SDK's other expansions are less exact than a GPU's libdevice.
static bool isExpanded(Operation *op) {
  return isa<math::ExpOp, math::Exp2Op, math::LogOp, math::Log2Op,
             math::TanhOp>(op) ||
         llvm::is_contained(
             {"acosh",    "asinh",     "atanh",   "cbrt",       "cosh",
              "cospi",    "erfc",      "erfcinv", "erfcx",      "erfinv",
              "exp10",    "expm1",     "fadd_rn", "fdim",       "fmul_rn",
              "frcp_rn",  "fsub_rn",   "hypot",   "ldexp",      "log1p",
              "logb",     "nextafter", "normcdf", "normcdfinv", "rcbrt",
              "saturate", "scalbn",    "sinh",    "sinpi"},
             getSingleFunction(op));
}

/// A vector with a hard lane calls the C library.
static void attemptOnVectors(Builder &b, Operation *op) {
  StringRef name = getSingleFunction(op);
  if (name.empty() || op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperands(), isFloat))
    return;
  std::optional<Attempt> attempt = attemptFunction(
      name, llvm::map_to_vector(op->getOperands(),
                                [&](Value x) { return Expr(b, x); }));
  if (!attempt)
    return;
  Value result = attempt->result, isHard = attempt->isHard;
  if (isHard) {
    Value isAnyHard = isHard;
    if (getLanes(isHard) > 1)
      isAnyHard =
          vector::ReductionOp::create(b, vector::CombiningKind::OR, isHard);
    result = createIf(
        b, isAnyHard, result.getType(),
        [&] {
          return Values{Expr(b, isHard).select(callPerLane(b, op), result)};
        },
        [&] { return Values{result}; })[0];
  }
  replaceOp(op, result);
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
    rewriteEach(getOperation(), attemptOnVectors);
    expandFunctions(getOperation(), isExpanded);

    rewriteEach(getOperation(), [&](Builder &b, Operation *op) {
      if (getMathFunction(op).empty() || isInstruction(op))
        return;
      if (findLibdeviceFunction(getLibdeviceName(op))) {
        if (getLanes(op->getResult(0)) > 1)
          remarkDeclined(op->getLoc(), "vectors",
                         getLibdeviceName(op) +
                             " is a library call for each element",
                         "most functions work on vectors in fp32");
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
