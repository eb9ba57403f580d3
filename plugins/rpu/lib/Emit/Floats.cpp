// Any fragment of any float tile. Where a tile cannot supply the threads or the
// lanes that are asked for, they are put together one at a time.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

Value Emitter::evaluateByThread(
    const Fragment &part, function_ref<Value(const Fragment &)> evaluatePart) {
  Value to = AllocOp::create(b, 1);
  createLoop(i32(b, 0), i32(b, part.threads.extent), 1, [&](Expr owner) {
    Value row = evaluatePart(part.at(&Layout::threads, owner));
    createIf(b, thread == owner, [&] { copy(b, row, to); });
  });
  return to;
}

Value Emitter::evaluateByLane(
    const Fragment &part, function_ref<Value(const Fragment &)> evaluatePart) {
  return gatherLanes(b, part.lanes.extent, [&](Expr lane) {
    return getLane(b, evaluatePart(part.at(&Layout::lanes, lane)), i32(b, 0));
  });
}

Value Emitter::read(const Stored &tile, const Fragment &part) {
  auto has = [](const Layout &layout, Axis axis) {
    return !axis || axis == layout.threads || axis == layout.lanes;
  };
  auto readPart = [&](const Fragment &smaller) { return read(tile, smaller); };
  if (!has(tile.layout, part.threads))
    return evaluateByThread(part, readPart);
  if (!has(tile.layout, part.lanes))
    return evaluateByLane(part, readPart);

  Value vector = tile.locate(b, part.origin);
  Layout held = tile.layout;
  auto swap = [&] {
    vector = transpose(b, vector);
    std::swap(held.threads, held.lanes);
  };
  auto dropLanes = [&] {
    Axis gone = std::exchange(held.lanes, {});
    vector = repeatLane(b, vector,
                        (Expr(b, part.origin[gone.dim]) >> gone.shift) &
                            (gone.extent - 1));
  };
  if (!has(part, held.lanes))
    dropLanes();
  if (!has(part, held.threads)) {
    swap();
    dropLanes();
  }
  if (!(held.threads == part.threads))
    swap();
  return vector;
}

Value Emitter::evaluateReshape(Operation *op, const Fragment &part) {
  Sizes from = getShape(op->getOperand(0)), to = getShape(op->getResult(0));
  auto evaluatePart = [&](const Fragment &smaller) {
    return evaluateReshape(op, smaller);
  };
  if (part.threads)
    return evaluateByThread(part, evaluatePart);
  Fragment source{{}, reindex(b, part.origin, to, from)};
  if (part.lanes) {
    source.lanes = Layout::getDense(from).lanes;
    if (!(part.lanes == Layout::getDense(to).lanes) ||
        source.lanes.extent != part.lanes.extent)
      return evaluateByLane(part, evaluatePart);
  }
  return evaluate(op->getOperand(0), source);
}

Value Emitter::evaluateSelect(arith::SelectOp select, const Fragment &part,
                              Value to) {
  Value mask = createLoop(
      i32(b, 0), i32(b, part.lanes.extent), 1, Value(i32(b, 0)),
      [&](Expr lane, ValueRange sofar) {
        Expr holds =
            getElement(select.getCondition(), part.at(&Layout::lanes, lane));
        return Values{holds.select(selectLane(part.lanes, lane), i32(b, 0)) |
                      sofar[0]};
      })[0];
  Value chosen = evaluate(select.getTrueValue(), part);
  to = copy(b, evaluate(select.getFalseValue(), part), to);
  copyLanes(b, chosen, to, mask);
  return to;
}

/// The result may be in `to`, if that is given.
Value Emitter::evaluate(Value tile, const Fragment &part, Value to) {
  if (isRefused)
    return f16(b, 0);
  if (!isTile(tile))
    return scalar(tile);
  if (auto found = stored.find(tile); found != stored.end())
    return read(Stored(found->second), part);
  Operation *op = tile.getDefiningOp();
  if (isa<arith::ConstantOp, tensor::SplatOp>(op))
    return computeElement(op, part)[0];
  if (auto dims = findOperandDims(op))
    return evaluate(op->getOperand(0), part.permute(b, *dims), to);
  if (isReshape(op))
    return evaluateReshape(op, part);
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return evaluateSelect(select, part, to);
  if (isVectorOperation(op)) {
    Values operands;
    for (Value operand : op->getOperands())
      operands.push_back(evaluate(operand, part));
    Value result = applyToVectors(b, op, operands, to);
    return result ? result : refuse(op);
  }
  // A generic may read floats at any index, which all threads must agree on.
  if (part.threads && isa<linalg::GenericOp>(op))
    return evaluateByThread(
        part, [&](const Fragment &row) { return evaluate(tile, row); });
  return gatherLanes(
      b, part.lanes.extent,
      [&](Expr lane) {
        return computeElement(
            op, part.at(&Layout::lanes,
                        lane))[cast<OpResult>(tile).getResultNumber()];
      },
      to);
}

} // namespace flagtree::rpu
