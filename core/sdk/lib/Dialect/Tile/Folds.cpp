#include "flagtree/Dialect/Tile/Folds.h"
#include "flagtree/Dialect/Tile/Utils.h"
#include "flagtree/Support/Queries.h"
#include "flagtree/Support/Types.h"

using namespace mlir;

namespace flagtree {

/// Whether `combiner` rounds to a float of fewer than `bits` bits.
static bool roundsBelow(Block &combiner, unsigned bits) {
  using namespace arith;
  auto rounds = [&](Operation *op) {
    return op->hasTrait<OpTrait::Elementwise>() && isFloat(op->getResult(0)) &&
           getElementBits(op->getResult(0).getType()) < bits &&
           !isa<SelectOp, BitcastOp, ExtFOp, NegFOp, math::AbsFOp, MaxNumFOp,
                MinNumFOp, MaximumFOp, MinimumFOp>(op);
  };
  return llvm::any_of(combiner,
                      [&](Operation &op) { return holdsAny(&op, rounds); });
}

bool isNarrowRounding(Block &combiner) { return roundsBelow(combiner, 32); }

int64_t getLongestRun(Block &combiner) {
  constexpr int64_t kInNarrowFloats = 4, kInWideFloats = 16;
  if (!roundsBelow(combiner, UINT_MAX))
    return INT32_MAX;
  // A plugin may already hold narrow floats as integers of their width.
  bool isNarrow = llvm::any_of(combiner.getArgumentTypes(), [](Type type) {
    return !type.isInteger(1) && getElementBits(type) < 32;
  });
  return isNarrow || isNarrowRounding(combiner) ? kInNarrowFloats
                                                : kInWideFloats;
}

/// Branching on the first step spares a neutral element, and a second copy of
/// whatever computes the elements.
static Values extend(const Fold &fold, Expr isFirst, ValueRange earlier,
                     ValueRange later) {
  return createIf(
      isFirst.getBuilder(), isFirst, fold.types, [&] { return Values(later); },
      [&] {
        return fold.combine(
            llvm::to_vector(llvm::concat<Value>(earlier, later)));
      });
}

static Values createUnset(const Fold &fold) {
  return llvm::map_to_vector(fold.types, [&](Type type) -> Value {
    return Expr::constant(fold.count.getBuilder(), type, 0);
  });
}

/// Emits the loop that begins at `start` and takes `stride` elements at a time.
/// In a scan, `before` combines the elements before `start`, if there are any.
static Values emitLevel(const Fold &fold, Expr start, int64_t stride,
                        ValueRange before) {
  int64_t span = stride * fold.longestRun;
  Expr end = span >= fold.maxCount ? fold.count : start + span;
  if (span < fold.maxCount && fold.count.getConstant().value_or(1) % span != 0)
    end = end.min(fold.count);
  auto takeNext = [&](Expr i, ValueRange partial) {
    if (stride == fold.step)
      return fold.element(i);
    Values upToHere(before);
    if (fold.visit)
      upToHere = createIf(
          i.getBuilder(), i == start, fold.types, [&] { return upToHere; },
          [&] { return extend(fold, start == 0, before, partial); });
    return emitLevel(fold, i, stride / fold.longestRun, upToHere);
  };
  return createLoop(
      start, end, stride, createUnset(fold), [&](Expr i, ValueRange partial) {
        Values sum = extend(fold, i == start, partial, takeNext(i, partial));
        if (fold.visit && stride == fold.step)
          fold.visit(i, extend(fold, start == 0, before, sum));
        return sum;
      });
}

Values Fold::emit() const {
  int64_t stride = step;
  while (stride * longestRun < maxCount)
    stride *= longestRun;
  return emitLevel(*this, count.like(0), stride, createUnset(*this));
}

} // namespace flagtree
