// A block is often far longer than the data under its mask. Past that, a 1-D
// tile has one value, so its loops and buffers stop one vector later.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::cpu {

static bool isLongVector(Value tile, Machine machine) {
  ArrayRef<int64_t> shape = getShape(tile);
  return shape.size() == 1 && shape[0] >= 8 * machine.widestLanes() &&
         shape[0] % machine.widestLanes() == 0;
}

Value Emitter::roundToEnd(Value tile, Expr count) {
  if (!isLongVector(tile, machine))
    return {};
  int64_t grain = machine.widestLanes();
  return ((count + (2 * grain - 1)) & -grain).min(getShape(tile)[0]);
}

std::optional<Expr> Emitter::countBeforeLimit(arith::CmpIOp comparison) {
  bool isSecond = isUniform(comparison.getLhs());
  Value range = comparison->getOperand(isSecond),
        limit = comparison->getOperand(!isSecond);
  std::optional<unsigned> bits = findCounting(range);
  if (bits != 32 || !isUniform(limit) || isUnsignedComparison(comparison))
    return std::nullopt;
  auto getFirst = [&](Value tile) {
    return Expr(b, Elements(*this).at(tile, {{index(0)}, -1, 1}))
        .to(b.getI64Type());
  };
  int64_t size = getShape(range)[0];
  Expr start = getFirst(range);
  return (start <= INT32_MAX - size)
      .select(getFirst(limit).max(start).min(start + size) - start + 1,
              index(size));
}

std::optional<Expr>
Emitter::countVarying(Value tile, DenseMap<Value, std::optional<Expr>> &known) {
  if (!isTile(tile) || isUniform(tile))
    return index(0);
  if (auto found = known.find(tile); found != known.end())
    return found->second;
  Operation *op = tile.getDefiningOp();
  if (Value end = views.lookup(tile).end) {
    Expr size = index(getShape(tile)[0]);
    return (size == end).select(size, Expr(b, end) - machine.widestLanes());
  }
  // The first tile may be one that is about to get its buffer.
  if (!op || !op->hasTrait<OpTrait::Elementwise>() ||
      !(isFused(op) || known.empty()))
    return std::nullopt;
  known[tile] = std::nullopt;
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  std::optional<Expr> count =
      comparison ? countBeforeLimit(comparison) : std::nullopt;
  if (!count) {
    count = index(0);
    for (Value operand : op->getOperands()) {
      std::optional<Expr> own = countVarying(operand, known);
      if (!own)
        return std::nullopt;
      count = count->max(*own);
    }
  }
  return known[tile] = count;
}

Value Emitter::findEnd(Value tile) {
  DenseMap<Value, std::optional<Expr>> known;
  std::optional<Expr> count =
      isLongVector(tile, machine) ? countVarying(tile, known) : std::nullopt;
  return count ? roundToEnd(tile, *count) : Value();
}

} // namespace flagtree::cpu
