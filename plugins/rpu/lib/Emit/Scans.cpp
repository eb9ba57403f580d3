#include "Emit/Emitter.h"
#include "flagtree/Dialect/Tile/Folds.h"

using namespace mlir;

namespace flagtree::rpu {

static Expr getIndexOfStep(tile::ScanOp scan, Expr step) {
  return scan.getReverse()
             ? step ^ (getShape(scan->getOperand(0))[scan.getAxis()] - 1)
             : step;
}

/// The matrix unit keeps the sum in `f32`. Returns false for any other scan.
bool Emitter::emitRunningSum(tile::ScanOp scan) {
  if (!isFloatSum(scan))
    return false;
  Sizes shape = getShape(scan->getOperand(0));
  int axis = scan.getAxis();
  SmallVector<int64_t> kept(shape);
  kept[axis] = 1;
  Layout across{Layout::getDense(kept).lanes, {}};
  Stored target =
      Stored::allocate(b, shape, {across.threads, Axis::along(shape, axis)});
  Value total = AllocOp::create(b, 1), ones = getPlace(b, f16(b, 1));
  forEachFragment(b, kept, across, [&](Fragment part) {
    BeginSumOp::create(b, total, Value(), false, false, 0);
    createLoop(i32(b, 0), i32(b, shape[axis]), 1, [&](Expr step) {
      Expr index = getIndexOfStep(scan, step);
      part.origin[axis] = index;
      MultiplyOp::create(b, total,
                         keepLanes(b, evaluate(scan->getOperand(0), part), 1),
                         ones, false);
      copyLanes(b, total, target.locate(b, part.origin),
                selectLane(target.layout.lanes, index & (kSide - 1)));
    });
  });
  stored[scan->getResult(0)] = target;
  return true;
}

/// Each element goes along its whole axis, as all threads must take the same
/// steps.
Values Emitter::scanElements(tile::ScanOp scan, const Fragment &part) {
  int axis = scan.getAxis();
  Expr last = getIndexOfStep(scan, {b, pinToThread(part).origin[axis]});
  Fragment source = part;
  if (source.threads.dim == axis)
    source.threads = {};
  // A last value says whether the others count for this element.
  auto readInputs = [&](Expr step) {
    source.origin[axis] = getIndexOfStep(scan, step);
    Values values;
    for (Value input : scan.getInputs())
      values.push_back(getElement(input, source));
    values.push_back(step <= last);
    return values;
  };
  Block &combiner = scan.getCombiner().front();
  auto combine = [&](ValueRange both) {
    ValueRange earlier = both.take_front(both.size() / 2),
               later = both.take_back(both.size() / 2);
    Values pairs(earlier.drop_back());
    llvm::append_range(pairs, later.drop_back());
    Values next = applyBlock(combiner, pairs);
    for (auto [combined, kept] : llvm::zip(next, earlier))
      combined = Expr(b, later.back()).select(combined, kept);
    next.push_back(earlier.back());
    return next;
  };
  auto types = llvm::to_vector(combiner.back().getOperandTypes());
  types.push_back(b.getI1Type());
  int64_t size = getShape(scan->getOperand(0))[axis];
  Values results = Fold{i32(b, size), size,   1, getLongestRun(combiner), types,
                        readInputs,   combine}
                       .emit();
  results.pop_back();
  return results;
}

} // namespace flagtree::rpu
