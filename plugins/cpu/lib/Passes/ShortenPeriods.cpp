#include "Passes/Passes.h"
#include "flagtree/Dialect/TT/TT.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Remarks.h"
#include "flagtree/Support/Rewriting.h"
#include "flagtree/Support/Types.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace flagtree::cpu {
#define GEN_PASS_DEF_SHORTENPERIODS
#include "Passes.h.inc"

/// Whether `tile` counts up from a multiple of its size, which is a power of
/// two. Then its elements have one sign, even where their start has wrapped.
static bool isAlignedRange(Value tile) {
  if (auto extension = tile.getDefiningOp<arith::ExtSIOp>())
    return isAlignedRange(extension.getIn());
  if (auto range = tile.getDefiningOp<tt::MakeRangeOp>())
    return range.getStart() == 0;
  auto sum = tile.getDefiningOp<arith::AddIOp>();
  for (unsigned side = 0; sum && side < 2; ++side) {
    auto splat = sum->getOperand(side).getDefiningOp<tt::SplatOp>();
    auto start =
        splat ? splat.getSrc().getDefiningOp<arith::MulIOp>() : nullptr;
    if (APInt block; start &&
                     matchPattern(start.getRhs(), m_ConstantInt(&block)) &&
                     block.urem(getShape(tile)[0]) == 0)
      return isAlignedRange(sum->getOperand(1 - side));
  }
  return false;
}

/// The period of a remainder of such a range, or 0.
static int64_t findPeriod(Operation *op) {
  APInt divisor;
  if (!isa<arith::RemSIOp, arith::RemUIOp>(op) ||
      !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)))
    return 0;
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  bool repeats = shape.size() == 1 && llvm::isPowerOf2_64(shape[0]) &&
                 divisor.isPowerOf2() && divisor.ult(shape[0]);
  return repeats && isAlignedRange(op->getOperand(0)) ? divisor.getZExtValue()
                                                      : 0;
}

static bool isRepeated(Value value) {
  SplatElementsAttr constant;
  return !isTile(value) || value.getDefiningOp<tt::SplatOp>() ||
         matchPattern(value, m_Constant(&constant));
}

static bool isLaneWise(Operation *op) {
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return !load.getIsVolatile();
  return op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         (isa<tt::AddPtrOp, tt::ExternOp>(op) ||
          (op->hasTrait<OpTrait::Elementwise>() && isPure(op)));
}

namespace {
/// Shortens the tiles of one size.
class Shortener {
public:
  explicit Shortener(int64_t period) : period(period) {}

  void visit(Builder &b, Operation *op) {
    auto isPeriodic = [&](Value value) { return periods.contains(value); };
    if (!findPeriod(op) &&
        !(isLaneWise(op) && llvm::any_of(op->getOperands(), isPeriodic) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return isPeriodic(operand) || isRepeated(operand);
          })))
      return;
    Value whole = op->getResult(0), first = copyFirstPeriod(b, op);
    // Arithmetic on indices stays, for the analysis of other addresses.
    if (isa<tt::LoadOp>(op) || isFloat(whole)) {
      if (isa<tt::LoadOp>(op))
        remarkDone(op->getLoc(), "vectors",
                   "the load repeats after " + Twine(period) +
                       " elements, and reads them once");
      replaceOp(op, whole = repeat(b, first, whole.getType()));
    }
    periods[whole] = first;
  }

private:
  /// Each operand is periodic, repeats one value, or is an aligned range.
  Value copyFirstPeriod(Builder &b, Operation *op) {
    auto type = cast<ShapedType>(op->getResult(0).getType()).clone({period});
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      return arith::ConstantOp::create(
          b, cast<DenseElementsAttr>(constant.getValue()).resizeSplat(type));
    if (isa<tt::MakeRangeOp>(op))
      return tt::MakeRangeOp::create(b, type, 0, period);
    IRMapping shortened;
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
      shortened.map(operand, periods.contains(operand)
                                 ? periods[operand]
                                 : copyFirstPeriod(b, operand.getDefiningOp()));
    Value copy = b.clone(*op, shortened)->getResult(0);
    copy.setType(type);
    return copy;
  }

  Value repeat(Builder &b, Value first, Type type) const {
    auto whole = cast<ShapedType>(type);
    Value row = tt::ExpandDimsOp::create(b, whole.clone({1, period}), first, 0);
    Value rows = tt::BroadcastOp::create(
        b, whole.clone({whole.getNumElements() / period, period}), row);
    return tt::ReshapeOp::create(b, whole, rows);
  }

  int64_t period;
  /// The first period of each tile that has one.
  DenseMap<Value, Value> periods;
};

struct ShortenPeriods : impl::ShortenPeriodsBase<ShortenPeriods> {
  void runOnOperation() override {
    // Tiles of one size share the longest of their periods.
    std::map<int64_t, int64_t> longest;
    getOperation()->walk([&](Operation *op) {
      if (int64_t period = findPeriod(op)) {
        int64_t &known = longest[getShape(op->getResult(0))[0]];
        known = std::max(known, period);
      }
    });
    for (auto [size, period] : longest) {
      Shortener shortener(period);
      rewriteEach(getOperation(), [&, size = size](Builder &b, Operation *op) {
        if (op->getNumResults() == 1 &&
            getShape(op->getResult(0)) == ArrayRef(size))
          shortener.visit(b, op);
      });
    }
    if (!longest.empty())
      eraseDeadCode(getOperation());
  }
};
} // namespace
} // namespace flagtree::cpu
