// The access analysis on masks.

#include "flagtree/Analysis/Access.h"
#include "flagtree/Support/Builders.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace flagtree;

Expr Box::covers(ArrayRef<int64_t> shape) const {
  Expr whole = guard;
  for (auto [from, to, size] : llvm::zip_equal(lower, upper, shape))
    whole = whole & (from == 0) & (to == size);
  return whole;
}

Box AccessAnalysis::getWholeBox(ArrayRef<int64_t> shape) {
  Expr zero = Expr::constant(builder, builder.getI64Type(), 0);
  Box box{{}, {}, boolean(builder, true)};
  for (int64_t size : shape) {
    box.lower.push_back(zero);
    box.upper.push_back(zero.like(size));
  }
  return box;
}

/// Makes `box` empty unless `condition` holds.
static Box keepIf(Box box, Expr condition) {
  if (box.upper.empty())
    box.guard = box.guard & condition;
  else
    box.upper[0] = condition.select(box.upper[0], box.upper[0].like(0));
  return box;
}

std::optional<Box> AccessAnalysis::getBox(Value mask) {
  if (Value scalar = getUniform(mask))
    return keepIf(getWholeBox(getShape(mask)), Expr(builder, scalar));
  return memoize(boxes, mask, &AccessAnalysis::deriveBox);
}

std::optional<Box> AccessAnalysis::deriveBox(Value mask) {
  Operation *op = mask.getDefiningOp();
  ArrayRef<int64_t> shape = getShape(mask);
  if (isa<arith::CmpIOp>(op))
    return deriveComparison(op);

  if (auto sources = getDimensionSources(op)) {
    std::optional<Box> source = getBox(op->getOperand(0));
    if (!source)
      return std::nullopt;
    Box box = getWholeBox(shape);
    box.guard = source->guard;
    for (auto [dim, from] : llvm::enumerate(*sources)) {
      if (from < 0)
        continue;
      box.lower[dim] = source->lower[from];
      box.upper[dim] = source->upper[from];
    }
    // A dimension of size 1 that was masked off empties the whole result.
    for (auto [dim, from, to] : llvm::enumerate(source->lower, source->upper))
      if (!llvm::is_contained(*sources, int64_t(dim)))
        box = keepIf(box, from < to);
    return box;
  }

  if (!isa<arith::AndIOp, arith::OrIOp>(op))
    return std::nullopt;
  std::optional<Box> lhs = getBox(op->getOperand(0));
  std::optional<Box> rhs = getBox(op->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::OrIOp>(op)) {
    Box box = getWholeBox(shape);
    box.guard = lhs->covers(shape) | rhs->covers(shape);
    return box;
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    lhs->lower[dim] = lhs->lower[dim].max(rhs->lower[dim]);
    lhs->upper[dim] = lhs->upper[dim].min(rhs->upper[dim]);
  }
  lhs->guard = lhs->guard & rhs->guard;
  return lhs;
}

/// How many `i` in `[0, size)` have `i * step < room`, for a positive step.
static Expr countBelow(Expr room, Expr step, int64_t size) {
  return ((room.max(0) + (step - 1)) / step).min(size);
}

std::optional<AffineTile> AccessAnalysis::getExcess(Operation *op) {
  using P = arith::CmpIPredicate;
  auto comparison = cast<arith::CmpIOp>(op);
  P predicate = comparison.getPredicate();
  if (predicate == P::eq || predicate == P::ne)
    return std::nullopt;
  bool isSigned = !isUnsignedComparison(comparison);
  bool isStrict =
      llvm::is_contained({P::slt, P::sgt, P::ult, P::ugt}, predicate);
  std::optional<AffineTile> lhs = getExact(comparison.getLhs(), isSigned);
  std::optional<AffineTile> rhs = getExact(comparison.getRhs(), isSigned);
  if (!lhs || !rhs)
    return std::nullopt;
  if (llvm::is_contained({P::sgt, P::sge, P::ugt, P::uge}, predicate))
    std::swap(lhs, rhs);

  AffineTile excess{
      lhs->start - rhs->start - int(!isStrict), {}, lhs->guard & rhs->guard};
  for (auto [left, right] : llvm::zip_equal(lhs->strides, rhs->strides))
    excess.strides.push_back(left - right);
  return excess;
}

std::optional<Box> AccessAnalysis::deriveComparison(Operation *op) {
  std::optional<AffineTile> found = getExcess(op);
  if (!found)
    return std::nullopt;
  const AffineTile &excess = *found;
  SmallVector<size_t> varying;
  for (auto [dim, stride] : llvm::enumerate(excess.strides))
    if (!stride.isZero())
      varying.push_back(dim);
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  Box box = getWholeBox(shape);
  box.guard = excess.guard;
  if (varying.size() != 1) {
    // A slanted edge is a box only in tiles that it does not cross.
    auto [least, greatest] = getExtremes(excess, shape);
    if (!varying.empty())
      box.guard = box.guard & ((greatest < 0) | (least >= 0));
    return keepIf(box, greatest < 0);
  }

  size_t dim = varying.front();
  Expr step = excess.strides[dim];
  if (step.getConstant().value_or(1) < 0) {
    box.lower[dim] = countBelow(excess.start + 1, -step, shape[dim]);
  } else {
    box.guard = box.guard & (step > 0);
    box.upper[dim] = countBelow(-excess.start, step.max(1), shape[dim]);
  }
  return box;
}

std::optional<Expr> AccessAnalysis::getFull(Value mask) {
  if (Value scalar = getUniform(mask))
    return Expr(builder, scalar);
  return memoize(fullConditions, mask, &AccessAnalysis::deriveFull);
}

std::optional<Expr> AccessAnalysis::deriveFull(Value mask) {
  Operation *op = mask.getDefiningOp();
  if (getDimensionSources(op))
    return getFull(op->getOperand(0));
  if (isa<arith::CmpIOp>(op)) {
    std::optional<AffineTile> excess = getExcess(op);
    if (!excess)
      return std::nullopt;
    return excess->guard & (getExtremes(*excess, getShape(mask)).second < 0);
  }
  if (!isa<arith::AndIOp, arith::OrIOp>(op))
    return std::nullopt;
  std::optional<Expr> lhs = getFull(op->getOperand(0)),
                      rhs = getFull(op->getOperand(1));
  if (lhs && rhs)
    return isa<arith::AndIOp>(op) ? *lhs & *rhs : *lhs | *rhs;
  return isa<arith::AndIOp>(op) ? std::nullopt : lhs ? lhs : rhs;
}
