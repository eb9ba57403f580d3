#include "Passes/Passes.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Rewriting.h"

using namespace mlir;

namespace flagtree::nvidia {
#define GEN_PASS_DEF_ORDERPROGRAMS
#include "Passes.h.inc"

static constexpr tt::Axis kAxes[] = {tt::Axis::X, tt::Axis::Y, tt::Axis::Z};
/// Enough programs to fill the GPU a few times. With more, the lines that they
/// come from no longer share the L2 cache well.
static constexpr int kMostInterleaved = 512;

namespace {
/// Where along a grid axis the programs with the longest loops are, from the
/// least known to the most.
enum class Longest { Nowhere, Unknown, First, Last };

/// Guesses how scalars change as a program id grows, as if all arguments were
/// positive. Only speed depends on it.
class Slopes {
public:
  explicit Slopes(tt::Axis axis) : axis(axis) {}

  bool isId(Operation *op) const {
    auto id = dyn_cast<tt::ProgramIdOp>(op);
    return id && id.getAxis() == axis;
  }

  /// 1 if `value` grows, -1 if it shrinks, and 0 otherwise.
  int get(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || !isa<arith::ArithDialect>(op->getDialect()))
      return op && isId(op);
    if (auto found = known.find(op); found != known.end())
      return found->second;
    int sum = 0;
    for (OpOperand &operand : op->getOpOperands()) {
      bool isOpposed = isa<arith::SubIOp>(op) && operand.getOperandNumber();
      if (!isa<arith::CmpIOp>(op))
        sum += isOpposed ? -get(operand.get()) : get(operand.get());
    }
    return known[op] = std::clamp(sum, -1, 1);
  }

private:
  tt::Axis axis;
  DenseMap<Operation *, int> known;
};
} // namespace

static Longest findLongest(tt::FuncOp kernel, tt::Axis axis) {
  Slopes slopes(axis);
  bool grows = false, shrinks = false, varies = false;
  kernel.walk([&](scf::ForOp loop) {
    if (loop.getOps<tt::DotOp>().empty())
      return;
    int upper = slopes.get(loop.getUpperBound()),
        lower = slopes.get(loop.getLowerBound());
    grows |= upper > lower;
    shrinks |= upper < lower;
    varies |= !upper && dependsOn(loop.getUpperBound(), [&](Operation *op) {
      return slopes.isId(op);
    });
  });
  if (grows != shrinks)
    return grows ? Longest::Last : Longest::First;
  return grows || varies ? Longest::Unknown : Longest::Nowhere;
}

// The divisions are unsigned, so that no later pass has to guard against a
// negative dividend.
static std::pair<Expr, Expr> divide(Expr dividend, Expr divisor) {
  Expr quotient = dividend.call<arith::DivUIOp>(divisor);
  return {quotient, dividend - quotient * divisor};
}

/// A "line" is the programs that share their ids along the axes after `axis`.
/// The last lines of the grid take turns, so that all of them start their long
/// programs before any starts its short ones. Returns the new `ids`.
static Values interleave(Builder &b, const Values &ids, ArrayRef<Expr> sizes,
                         bool isAlongX, bool startsAtBothEnds) {
  Expr x(b, ids[0]), y(b, ids[1]), z(b, ids[2]);
  // Only the size along x has over 16 bits, so all these fit unsigned.
  auto cap = [](Expr n) {
    return n.call<arith::MinUIOp>(kMostInterleaved + 1);
  };
  Expr line = isAlongX ? z * sizes[1] + y : z,
       lines = isAlongX ? sizes[2] * sizes[1] : sizes[2],
       programs = cap(isAlongX ? sizes[0] : cap(sizes[0]) * sizes[1]);
  auto takeTurns = [&] {
    Expr count = divide(i32(b, kMostInterleaved), programs)
                     .first.call<arith::MinUIOp>(lines),
         first = lines - count, size = sizes[isAlongX ? 0 : 1];
    auto [step, turn] =
        divide((line - first) * size + (isAlongX ? x : y), count);
    if (startsAtBothEnds)
      step = ((step & 1) == 0).select(step >> 1, size - 1 - (step >> 1));
    if (!isAlongX)
      return Values{x, step, first + turn};
    auto [plane, row] = divide(first + turn, sizes[1]);
    return Values{step, row, plane};
  };
  return createIf(b, cap(lines - line) * programs <= kMostInterleaved,
                  ValueRange(ids).getTypes(), takeTurns, [&] { return ids; });
}

/// Returns the new program id along each axis.
static Values permute(Builder &b, tt::Axis axis, Longest longest) {
  Values ids;
  SmallVector<Expr> sizes;
  for (tt::Axis each : kAxes) {
    ids.push_back(tt::ProgramIdOp::create(b, each));
    sizes.push_back({b, tt::NumProgramsOp::create(b, each)});
  }
  if (axis != tt::Axis::Z)
    ids = interleave(b, ids, sizes, axis == tt::Axis::X,
                     longest == Longest::Unknown);
  if (longest == Longest::Last)
    ids[int(axis)] = sizes[int(axis)] - 1 - ids[int(axis)];
  return ids;
}

namespace {
struct OrderPrograms : impl::OrderProgramsBase<OrderPrograms> {
  void runOnOperation() override {
    tt::FuncOp kernel = findKernel(getOperation());
    if (!kernel || !isSchedulable(kernel) || holdsAny(kernel, mayAskForBlock))
      return;
    Longest longest = Longest::Nowhere;
    tt::Axis axis = tt::Axis::X;
    for (tt::Axis each : kAxes)
      if (Longest found = findLongest(kernel, each); found > longest) {
        longest = found;
        axis = each;
      }
    if (longest == Longest::Nowhere ||
        (axis == tt::Axis::Z && longest != Longest::Last))
      return;
    SmallVector<tt::ProgramIdOp> ids;
    kernel.walk([&](tt::ProgramIdOp id) { ids.push_back(id); });
    auto b = Builder::atBlockBegin(kernel.getLoc(), &kernel.front());
    Values permuted = permute(b, axis, longest);
    for (tt::ProgramIdOp id : ids)
      replaceOp(id, permuted[int(id.getAxis())]);
    eraseDeadCode(kernel);
    recordRewrite(kernel, "order");
    remarkDone(kernel.getLoc(), "order",
               Twine("programs start from ") +
                   (longest == Longest::Unknown ? "both ends"
                    : longest == Longest::Last  ? "the far end"
                                                : "the near end") +
                   " of axis " + Twine(int(axis)) +
                   ", where loops are likely to be longest");
  }
};
} // namespace
} // namespace flagtree::nvidia
