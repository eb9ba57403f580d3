#include "Emit/Emitter.h"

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
  SmallVector<int64_t> lines(shape);
  lines[axis] = 1;
  Layout across{Layout::getDense(lines).lanes, {}};
  Stored target =
      Stored::allocate(b, shape, {across.threads, Axis::along(shape, axis)});
  Value total = AllocOp::create(b, 1), ones = getPlace(b, f16(b, 1));
  forEachFragment(b, lines, across, [&](Fragment part) {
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

/// Each element goes along its whole line, as all threads must take the same
/// steps.
Values Emitter::scanElements(tile::ScanOp scan, const Fragment &part) {
  int axis = scan.getAxis();
  Expr last = getIndexOfStep(scan, {b, pinToThread(part).origin[axis]});
  Fragment source = part;
  if (source.threads.dim == axis)
    source.threads = {};
  auto readInputs = [&](Expr step) {
    source.origin[axis] = getIndexOfStep(scan, step);
    return llvm::map_to_vector(scan.getInputs(), [&](Value input) {
      return Value(getElement(input, source));
    });
  };
  return createLoop(
      i32(b, 1), i32(b, getShape(scan->getOperand(0))[axis]), 1,
      readInputs(i32(b, 0)), [&](Expr step, ValueRange sofar) {
        Values arguments(sofar);
        arguments.append(readInputs(step));
        Values next = applyBlock(scan.getCombiner().front(), arguments);
        for (auto [combined, earlier] : llvm::zip_equal(next, sofar))
          combined = (step <= last).select(combined, earlier);
        return next;
      });
}

} // namespace flagtree::rpu
