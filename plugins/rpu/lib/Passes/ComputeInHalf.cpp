#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::rpu {
#define GEN_PASS_DEF_COMPUTEINHALF
#include "Passes.h.inc"

static constexpr double kGreatest = 65504, kLeast = 0x1p-24;
static constexpr int kLeastScale = -40, kRescueScale = -12;
static constexpr StringLiteral kRescuedAttr = "rpu.rescued";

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

static Value withScale(Builder &b, Operation *op, int scale) {
  Operation *scaled = b.clone(*op);
  scaled->setAttr(kScaleAttr, b.getI32IntegerAttr(scale));
  return scaled->getResult(0);
}

/// `value` times a power of two that is applied before it is rounded, if it
/// only repeats a result of an operation that `takesScale`. Otherwise null.
static Value rescale(Builder &b, Value value, int scale,
                     bool (*takesScale)(Operation *)) {
  Operation *op = value.getDefiningOp();
  if (takesScale(op))
    return withScale(b, op, scale);
  if (!isa_and_present<tensor::ExpandShapeOp, tensor::SplatOp>(op))
    return {};
  Value source = rescale(b, op->getOperand(0), scale, takesScale);
  if (!source)
    return {};
  op = b.clone(*op);
  op->setOperand(0, source);
  return op->getResult(0);
}

static bool isTotal(Operation *op) {
  return isa_and_present<tile::ReduceOp>(op) && isFloatSum(op);
}
static bool isCount(Operation *op) {
  return isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(op);
}

/// A mean is in range where its sum is not, and so is a fraction of an integer.
static void scaleQuotient(Builder &b, Operation *op) {
  if (!isa<arith::DivFOp, arith::MulFOp>(op) || !isSingle(op->getResult(0)))
    return;
  Expr x(b, op->getOperand(0)), factor(b, op->getOperand(1));
  int sign = isa<arith::DivFOp>(op) ? 1 : -1;
  if (std::optional<double> number = getNumber(factor);
      number && std::isnormal(*number)) {
    int scale = std::clamp(-sign * std::ilogb(*number), kLeastScale, 0);
    if (Value scaled = rescale(b, x, scale, [](Operation *op) {
          return isTotal(op) || isCount(op);
        }))
      op->setOperands({scaled, factor.like(std::ldexp(*number, sign * scale))});
    return;
  }
  // Scaling by a guess could make a small sum vanish, so it is only a second
  // try.
  Value total = rescale(b, x, kRescueScale, isTotal);
  if (!total)
    return;
  Value other = sign == 1 ? rescale(b, factor, kRescueScale, isCount) : Value();
  if (!other)
    other = factor * std::ldexp(1.0, sign * kRescueScale);
  auto apply = [&](Value lhs, Value rhs) {
    Operation *copy = b.clone(*op);
    copy->setOperands({lhs, rhs});
    copy->setAttr(kRescuedAttr, b.getUnitAttr());
    return copy->getResult(0);
  };
  auto fits = [](Expr value) {
    return value.call<math::AbsFOp>() <= kGreatest;
  };
  Value plain = apply(x, factor), rescued = apply(total, other);
  replaceOp(op, Value((fits(x) & fits(factor)).select(plain, rescued)));
}

static bool isProduct(Operation *op) {
  return isa<arith::MulFOp, arith::DivFOp, math::FmaOp>(op);
}

/// Whether `value` multiplies or divides floats as it is, and so must be in
/// range.
static bool isFactor(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    bool passesOn =
        isa<tensor::SplatOp, arith::NegFOp, arith::ExtSIOp, arith::ExtFOp>(
            user) ||
        isCount(user);
    return passesOn ? !user->hasAttr(kScaleAttr) && isFactor(user->getResult(0))
                    : isProduct(user) && isSingle(user->getResult(0)) &&
                          !user->hasAttr(kRescuedAttr);
  });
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
      return op->emitError("the RPU cannot use the bits of fp32, as tl.sort, "
                           "tl.flip and tl.topk may: its only floats are fp16");
    if (std::optional<double> number = getNumber(value);
        number && !std::isnan(*number) && keepInRange(*number) != *number &&
        isProduct(op))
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
         (op->hasTrait<OpTrait::Elementwise>() || isDot(op)) &&
         !isa<arith::ExtFOp, arith::SelectOp, arith::NegFOp, math::AbsFOp,
              arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
              arith::MinimumFOp>(op);
}

namespace {
struct ComputeInHalf : impl::ComputeInHalfBase<ComputeInHalf> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (failed(narrow(kernel)))
        return signalPassFailure();
  }

  LogicalResult narrow(func::FuncOp kernel) {
    rewriteEach(kernel, scaleQuotient);
    eraseDeadCode(kernel);
    if (kernel.walk([](Operation *op) { return WalkResult(check(op)); })
            .wasInterrupted())
      return failure();
    OpBuilder types(kernel);
    recordLines(kernel, "narrowed", rounds);
    kernel.walk<WalkOrder::PreOrder>([](Operation *op) {
      if (!rounds(op))
        return WalkResult::advance();
      remarkDeclined(op->getLoc(), "fp32",
                     "from this line on, fp32 values are held in fp16, the "
                     "chip's only float",
                     "keep them within 65,504");
      return WalkResult::interrupt();
    });

    SmallVector<int64_t> factors;
    for (BlockArgument argument : kernel.getArguments())
      if (isFactor(argument))
        factors.push_back(argument.getArgNumber());
    recordFact(kernel, "factors", types.getI64ArrayAttr(factors));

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
