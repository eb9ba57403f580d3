#include "Analysis/Alignment.h"
#include "Analysis/Signs.h"
#include "Passes/Passes.h"
#include "Schedule/Marks.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

using namespace mlir;
using namespace mlir::arith;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_WITHHOLDFALSEFACTS
#include "Passes.h.inc"

/// The most elements that a tile can have.
static constexpr int64_t kLongestRun = 1 << 20;

namespace {
/// The AxisInfo of an operation's result and operands along one dimension.
struct Axis {
  int64_t size;
  Runs result;
  SmallVector<Runs, 3> operands;
};
} // namespace

/// Triton keeps contiguity through any cast, even one that destroys it.
static bool castBreaksRun(Operation *op, const Axis &axis) {
  Runs source = axis.operands[0];
  if (isa<tt::BitcastOp>(op))
    return source.counting > 1 &&
           getUnit(op->getOperand(0)) != getUnit(op->getResult(0));
  if (!isa<TruncIOp>(op))
    return false;
  int64_t half = int64_t(1) << (getElementBits(op->getResultTypes()[0]) - 1);
  return source.counting > half && source.divisor > half;
}

/// Triton ignores `other` when it derives the constancy of a masked load.
static bool fillerBreaksRun(Operation *op, const Axis &axis) {
  auto load = dyn_cast<tt::LoadOp>(op);
  return load && load.getOther() &&
         !isa_and_present<tt::SplatOp, ConstantOp>(
             load.getOther().getDefiningOp()) &&
         axis.operands[2].constant <
             std::min(axis.operands[0].constant, axis.operands[1].constant);
}

/// Whether `op` breaks up a contiguous run, and Triton takes the divisibility
/// of the run's first element for that of every element.
static bool overratesDivisor(Operation *op, const Axis &axis) {
  ArrayRef<Runs> operands = axis.operands;
  if (isa<ShLIOp>(op) && !matchPattern(op->getOperand(1), m_Constant()))
    return operands[0].counting > 1 && operands[0].divisor > 1;
  bool isRemainder = isa<RemSIOp, RemUIOp>(op);
  if (!isRemainder && !isa<AddIOp, SubIOp, tt::AddPtrOp, SelectOp>(op))
    return false;
  Runs x = operands.end()[-2], y = operands.back();
  if (axis.size == 1 || x.divisor <= getUnit(op->getResult(0)) ||
      y.divisor == 1)
    return false;
  if (isRemainder)
    return x.counting > 1 && std::min(x.counting, y.constant) < axis.size;
  return axis.result.counting == 1 && std::max(x.counting, y.counting) > 1;
}

static bool trustsSign(Operation *op, const Axis &axis) {
  return isSignedTileDivision(op) &&
         (axis.result.counting > 1 ||
          axis.result.constant > axis.operands[0].constant) &&
         mayShiftBelowZero(op->getOperand(0));
}

/// Sets the hints named in `facts` to their weakest values, unless the kernel
/// has set them itself.
static void withhold(Operation *op, ArrayRef<StringRef> facts) {
  Value result = op->getResult(0);
  for (StringRef fact : facts) {
    int32_t least = fact == kDivisibilityAttr ? getUnit(result) : 1;
    if (!op->hasAttr(fact))
      op->setAttr(fact, OpBuilder(op).getI32TensorAttr(SmallVector<int32_t>(
                            getShape(result).size(), least)));
  }
  recordRewrite(op, "repairs");
}

static SmallVector<Axis> describe(Operation *op, const Alignment &alignment) {
  SmallVector<Axis> axes;
  Value result = op->getResult(0);
  for (auto [dim, size] : llvm::enumerate(getShape(result))) {
    axes.push_back({size, alignment.get(result)[dim], {}});
    for (Value operand : op->getOperands())
      if (isTile(operand))
        axes.back().operands.push_back(alignment.get(operand)[dim]);
  }
  return axes;
}

/// Narrows `flagtree.vector` to what the weakened hints allow, as Triton
/// refuses an asynchronous copy that is wider than AxisInfo can prove.
static void narrowVectors(tt::FuncOp function) {
  Alignment alignment(function);
  function.walk([&](tt::LoadOp load) {
    if (auto mark = load->getAttrOfType<DenseI64ArrayAttr>(kVectorAttr)) {
      int64_t width = alignment.getWidth(load, /*threads=*/1).masked;
      load->setAttr(kVectorAttr, OpBuilder(load).getDenseI64ArrayAttr(
                                     {mark[0], std::min(mark[1], width)}));
    }
  });
}

namespace {
struct WithholdFalseFacts : impl::WithholdFalseFactsBase<WithholdFalseFacts> {
  using Base::Base;

  /// Whether the launcher now checks that no dividend is negative.
  bool requireSign(Operation *division, LaunchPlan &plan) {
    Value holds = buildSignCheck(division, plan);
    if (holds)
      plan.require(holds);
    return holds != nullptr;
  }

  void repair(tt::FuncOp function) {
    Alignment alignment(function, {}, kLongestRun, /*followsReshapes=*/true);
    LaunchPlan plan(function);
    bool mayCheck = checksSigns && function.isPublic(), losesRuns = false;
    rewriteEach(function, [&](Builder &, Operation *op) {
      if (!isa<tt::AddPtrOp, tt::BitcastOp, tt::LoadOp>(op) &&
          !isa_and_present<ArithDialect>(op->getDialect()))
        return;
      if (op->getNumOperands() == 0 || !isTile(op->getOperands().back()))
        return;
      SmallVector<Axis> axes = describe(op, alignment);
      auto anywhere = [&](bool (*isWrong)(Operation *, const Axis &)) {
        return llvm::any_of(axes,
                            [&](auto &axis) { return isWrong(op, axis); });
      };
      if (anywhere(castBreaksRun))
        withhold(op, {kContiguityAttr, kDivisibilityAttr});
      if (anywhere(fillerBreaksRun))
        withhold(op, {kConstancyAttr});
      if (overratesDivisors && anywhere(overratesDivisor))
        withhold(op, {kDivisibilityAttr});
      if (anywhere(trustsSign) && !(mayCheck && requireSign(op, plan))) {
        withhold(op, {kContiguityAttr, kDivisibilityAttr, kConstancyAttr});
        losesRuns = true;
      }
    });
    if (losesRuns)
      narrowVectors(function);
    eraseDeadCode(function);
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<tt::FuncOp>())
      repair(function);
  }
};
} // namespace
} // namespace flagtree::nvidia
