#include "Emit/Memory.h"
#include "Passes/Passes.h"
#include "flagtree/Lowering/NarrowFloats.h"
#include "flagtree/Math/Functions.h"

using namespace mlir;

namespace flagtree::ascend {
#define GEN_PASS_DEF_EXPANDMATH
#include "Passes.h.inc"

/// The body of a `linalg` operation only names what the vendor is to do.
static bool isComputed(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() &&
         !isa<linalg::LinalgOp>(op->getParentOp());
}

static bool isFunction(Operation *op) { return !getMathFunction(op).empty(); }

/// The scalar unit has little more than sums and products of `f32`.
static void moveToVectorUnit(Builder &b, Operation *op) {
  using namespace arith;
  if (!isComputed(op) || isTile(op->getResult(0)) ||
      isa<SelectOp, BitcastOp>(op))
    return;
  bool isNarrow = llvm::any_of(op->getOperandTypes(), isNarrowFloat) ||
                  isNarrowFloat(op->getResult(0).getType());
  if (!isNarrow && !(isFunction(op) && isFloat(op->getOperand(0))) &&
      !isa<DivFOp, MaxNumFOp, MinNumFOp, MaximumFOp, MinimumFOp>(op))
    return;
  for (OpOperand &operand : op->getOpOperands()) {
    auto extract = operand.get().getDefiningOp<tensor::ExtractOp>();
    bool wasVector = extract && getShape(extract.getTensor()) == Sizes(1);
    operand.set(wasVector ? extract.getTensor()
                          : createSplat(b, operand.get(), 1));
  }
  Value result = op->getResult(0);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  result.setType(getTensorType(1, result.getType()));
  b.setInsertionPointAfter(op);
  Value scalar = extractOnly(b, result);
  for (OpOperand *use : uses)
    use->set(scalar);
}

static void promote(Builder &b, Operation *op) {
  bool isNative = isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) &&
                  getElementTypeOrSelf(op->getResult(0)).isF16();
  if (isComputed(op) && isArithmetic(op) && !isNative)
    computeInF32(b, op);
}

static bool vendorHas(Operation *op) {
  using namespace math;
  return isa<AbsFOp, AcosOp, AsinOp, Atan2Op, AtanOp, CeilOp, CosOp, ErfOp,
             Exp2Op, ExpOp, FloorOp, Log10Op, Log2Op, LogOp, PowFOp, RsqrtOp,
             SinOp, SqrtOp, TanOp>(op);
}

static bool isMissing(Operation *op) {
  return isFunction(op) && !vendorHas(op);
}

static WalkResult refuseIfMissing(Operation *op) {
  if (!isMissing(op))
    return success();
  StringRef name = getMathFunction(op);
  InFlightDiagnostic error = op->emitError("the function '")
                             << name << "' is not supported on Ascend";
  if (name.ends_with("_rz") || name.ends_with("_rd") || name.ends_with("_ru"))
    error << ", whose arithmetic only rounds to nearest";
  return error;
}

namespace {
struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    rewriteEach(getOperation(), moveToVectorUnit);
    rewriteEach(getOperation(), promote);
    expandFunctions(getOperation(), isMissing, findGreatest);
    if (getOperation().walk(refuseIfMissing).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace flagtree::ascend
