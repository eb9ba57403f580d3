#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_NARROWFLOATS
#include "Passes.h.inc"

static constexpr double kGreatest = 65504, kLeast = 0x1p-24;
static constexpr int kGreatestExponent = 15;

bool isFloatSum(Operation *op) {
  if (!isa_and_present<tile::ReduceOp, tile::ScanOp>(op) ||
      op->getNumResults() != 1)
    return false;
  Block &body = op->getRegion(0).front();
  auto add = body.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  return add && llvm::all_of(body.getArguments(), [&](Value argument) {
           return llvm::is_contained(add->getOperands(), argument);
         });
}

static bool isSingle(Value value) {
  return getElementTypeOrSelf(value).isF32();
}

static std::optional<double> getNumber(Value value) {
  APFloat number(0.0);
  return matchPattern(value, m_ConstantFloat(&number))
             ? std::optional(number.convertToDouble())
             : std::nullopt;
}

/// `number`, unless narrowing would make it infinite or zero.
static double keepInRange(double number) {
  return std::isfinite(number) && number != 0
             ? std::copysign(std::clamp(std::abs(number), kLeast, kGreatest),
                             number)
             : number;
}

/// A mean is in range where its sum is not.
static void scaleMean(Builder &b, Operation *op) {
  if (!isa<arith::DivFOp, arith::MulFOp>(op) || !isSingle(op->getResult(0)))
    return;
  Value mean = op->getOperand(0), factor = op->getOperand(1);
  while (mean.hasOneUse() &&
         isa_and_present<tensor::ExpandShapeOp, tensor::SplatOp>(
             mean.getDefiningOp()))
    mean = mean.getDefiningOp()->getOperand(0);
  auto sum = mean.getDefiningOp<tile::ReduceOp>();
  if (!isFloatSum(sum) || !mean.hasOneUse())
    return;
  int sign = isa<arith::DivFOp>(op) ? 1 : -1, scale;
  auto splat = factor.getDefiningOp<tensor::SplatOp>();
  auto count =
      (splat ? splat.getInput() : factor).getDefiningOp<arith::SIToFPOp>();
  if (std::optional<double> number = getNumber(factor);
      number && std::isnormal(*number)) {
    scale = std::min(-sign * std::ilogb(*number), 0);
    factor =
        Expr::constant(b, factor.getType(), std::ldexp(*number, sign * scale));
  } else if (count && sign == 1) {
    scale = -std::min(std::ilogb(getShape(sum->getOperand(0))[sum.getAxis()]),
                      kGreatestExponent);
    factor = b.clone(*count)->getResult(0);
    factor.getDefiningOp()->setAttr(kScaleAttr, b.getI32IntegerAttr(scale));
    if (splat)
      factor = tensor::SplatOp::create(b, factor, splat.getType());
  } else {
    return;
  }
  sum->setAttr(kScaleAttr, b.getI32IntegerAttr(scale));
  op->setOperand(1, factor);
}

static LogicalResult check(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    Type element = getElementTypeOrSelf(value);
    if (isFloat(value) && !element.isF16() && !element.isF32() &&
        !isa<arith::ConstantOp>(op))
      return op->emitError("the RPU has no ")
             << element << ": its only floats are fp16";
    if (isSingle(value) &&
        isa<tile::LoadOp, tile::StoreOp, tile::GatherOp, tile::ScatterOp>(op))
      return op->emitError(
          "the RPU cannot load or store fp32: its only floats are fp16");
    if (isSingle(value) && isa<arith::BitcastOp>(op))
      return op->emitError(
          "the RPU cannot use the bits of fp32: its only floats are fp16");
    if (std::optional<double> number = getNumber(value);
        number && !std::isnan(*number) && keepInRange(*number) != *number &&
        isa<arith::MulFOp, arith::DivFOp, math::FmaOp>(op))
      return op->emitError("the factor ")
             << *number
             << " is outside the range of fp16, in which the RPU computes";
  }
  if (auto cast = dyn_cast<arith::TruncFOp>(op); cast && cast.getRoundingmode())
    return op->emitError("the RPU only rounds to nearest");
  return success();
}

/// Whether the result of `op` has more bits in `f32` than its operands.
static bool rounds(Operation *op) {
  return op->getNumResults() == 1 && isSingle(op->getResult(0)) &&
         (op->hasTrait<OpTrait::Elementwise>() ||
          isa<linalg::MatmulOp, linalg::BatchMatmulOp>(op)) &&
         !isa<arith::ExtFOp, arith::SelectOp, arith::NegFOp, math::AbsFOp,
              arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
              arith::MinimumFOp>(op);
}

namespace {
struct NarrowFloats : impl::NarrowFloatsBase<NarrowFloats> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (failed(narrow(kernel)))
        return signalPassFailure();
  }

  LogicalResult narrow(func::FuncOp kernel) {
    rewriteEach(kernel, scaleMean);
    eraseDeadCode(kernel);
    if (kernel.walk([](Operation *op) { return WalkResult(check(op)); })
            .wasInterrupted())
      return failure();
    OpBuilder types(kernel);
    SetVector<Attribute> lines;
    kernel.walk([&](Operation *op) {
      if (rounds(op))
        lines.insert(types.getStringAttr(describeLocation(op->getLoc())));
    });
    recordFact(kernel, "narrowed", types.getArrayAttr(lines.getArrayRef()));

    retypeElements(kernel, [&](Type element) {
      return isa<FloatType>(element) ? types.getF16Type() : element;
    });
    rewriteEach(kernel, [](Builder &b, Operation *op) {
      if (isa<arith::ExtFOp, arith::TruncFOp>(op))
        return replaceOp(op, op->getOperand(0));
      auto constant = dyn_cast<arith::ConstantOp>(op);
      if (!constant || !isFloat(constant))
        return;
      Attribute value = constant.getValue();
      if (auto splat = dyn_cast<SplatElementsAttr>(value))
        value = splat.getSplatValue<Attribute>();
      if (auto number = dyn_cast<FloatAttr>(value))
        replaceOp(
            op, Value(Expr::constant(b, constant.getType(),
                                     keepInRange(number.getValueAsDouble()))));
    });
    return success();
  }
};
} // namespace
} // namespace flagtree::rpu
