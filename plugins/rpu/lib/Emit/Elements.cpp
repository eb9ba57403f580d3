// Single elements, on the scalar unit.

#include "Emit/Emitter.h"

using namespace mlir;

namespace flagtree::rpu {

Expr Emitter::isInside(const Fragment &part) {
  return part.threads.extent < kSide ? thread < part.threads.extent
                                     : boolean(b, true);
}

/// A thread past the edge repeats another's indices, so that all are valid.
Fragment Emitter::pinToThread(const Fragment &part) {
  if (!part.threads)
    return part;
  Fragment own =
      part.at(&Layout::threads, part.threads.extent < kSide
                                    ? thread & (part.threads.extent - 1)
                                    : thread);
  own.isUniform = false;
  return own;
}

void Emitter::writeIntegers(const Stored &target, Value tile,
                            const Fragment &part) {
  constexpr int kOne = 0x3c00;
  createLoop(i32(b, 0), i32(b, part.lanes.extent), 1, [&](Expr lane) {
    Expr bits = getElement(tile, part.at(&Layout::lanes, lane))
                    .unsignedTo(b.getI64Type());
    for (int plane = 0; plane < target.planes; ++plane) {
      Expr fraction = (bits >> plane * kPlaneBits).to(b.getI32Type()) &
                      llvm::maxUIntN(kPlaneBits);
      copyLanes(b, HalfOp::create(b, fraction | kOne),
                target.getPlane(b, plane).locate(b, part.origin),
                selectLane(part.lanes, lane));
    }
  });
}

Expr Emitter::readInteger(const Stored &tile, Type type, const Fragment &part) {
  Expr bits = Expr::constant(b, b.getI64Type(), 0);
  for (int plane = 0; plane < tile.planes; ++plane) {
    Expr held(b,
              BitsOp::create(b, getLane(b, read(tile.getPlane(b, plane), part),
                                        i32(b, 0))));
    bits = bits | ((held & llvm::maxUIntN(kPlaneBits)).to(b.getI64Type())
                   << plane * kPlaneBits);
  }
  return bits.to(type);
}

Expr Emitter::getElement(Value tile, const Fragment &part) {
  Type type = getElementTypeOrSelf(tile);
  if (isRefused)
    return Expr::constant(b, type.isIndex() ? b.getI32Type() : type, 0);
  if (!isTile(tile))
    return scalar(tile);
  Operation *op = tile.getDefiningOp();
  if ((isFloat(tile) || stored.contains(tile)) && !part.isUniform)
    return {b, refuse(op ? op : *tile.user_begin(),
                      "the RPU cannot reshape, join, split or gather integers "
                      "or booleans that depend on this tile",
                      type)};
  if (!isFloat(tile) && stored.contains(tile))
    return readInteger(stored.lookup(tile), type, part);
  if (isFloat(tile))
    return {b, getLane(b, evaluate(tile, part), i32(b, 0))};

  SmallVector<intptr_t> key{intptr_t(op), part.threads.dim, part.threads.shift,
                            part.isUniform};
  for (Value index : part.origin)
    key.push_back(getConstantIntValue(index).value_or(
        intptr_t(index.getAsOpaquePointer())));
  auto &[region, results] = elements[key];
  if (!region || !region->isAncestor(b.getBlock()->getParent())) {
    results = computeElement(op, part);
    region = b.getBlock()->getParent();
  }
  return {b, results[cast<OpResult>(tile).getResultNumber()]};
}

Values Emitter::applyBlock(Block &block, ValueRange arguments,
                           const Fragment *position) {
  scalars.map(block.getArguments().take_front(arguments.size()), arguments);
  for (Operation &op : block.without_terminator()) {
    auto index = dyn_cast<linalg::IndexOp>(op);
    Values results;
    if (index)
      results = {position->origin[index.getDim()]};
    else if (op.getNumResults() == 0)
      refuse(&op);
    else
      results = computeElement(
          &op, Fragment{{}, {}, position && position->isUniform});
    scalars.map(op.getResults(), results);
  }
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value result) { return Value(scalar(result)); });
}

Values Emitter::computeGeneric(linalg::GenericOp generic,
                               const Fragment &part) {
  Fragment own = pinToThread(part);
  Values inputs;
  for (OpOperand *input : generic.getDpsInputOperands()) {
    Fragment source{{}, {}, own.isUniform};
    for (AffineExpr index : generic.getMatchingIndexingMap(input).getResults())
      source.origin.push_back(
          isa<AffineDimExpr>(index)
              ? own.origin[cast<AffineDimExpr>(index).getPosition()]
              : i32(b, cast<AffineConstantExpr>(index).getValue()));
    inputs.push_back(getElement(input->get(), source));
  }
  return applyBlock(*generic.getBody(), inputs, &own);
}

/// All threads compute each thread's element, as they must read vectors
/// together.
Values Emitter::computeByThread(Operation *op, const Fragment &part) {
  Values zeros;
  for (Type type : op->getResultTypes())
    zeros.push_back(Expr::constant(b, getElementTypeOrSelf(type), 0));
  return createLoop(
      i32(b, 0), i32(b, part.threads.extent), 1, zeros,
      [&](Expr owner, ValueRange sofar) {
        Values next = computeElement(op, part.at(&Layout::threads, owner));
        for (auto [element, earlier] : llvm::zip_equal(next, sofar))
          element = (thread == owner).select(element, earlier);
        return next;
      });
}

Values Emitter::computeElement(Operation *op, const Fragment &part) {
  if (isa<tensor::SplatOp>(op))
    return {scalar(op->getOperand(0))};
  if (auto dims = findOperandDims(op))
    return {getElement(op->getOperand(0), part.permute(b, *dims))};
  if (part.threads && readingVectors.contains(op) &&
      (isReshape(op) || isa<linalg::GenericOp>(op)))
    return computeByThread(op, part);
  if (isReshape(op)) {
    Fragment own = pinToThread(part);
    own.origin = reindex(b, own.origin, getShape(op->getResult(0)),
                         getShape(op->getOperand(0)));
    return {getElement(op->getOperand(0), own)};
  }
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Fragment source{{}, {}, part.isUniform};
    for (Value index : extract.getIndices())
      source.origin.push_back(scalar(index));
    return {getElement(extract.getTensor(), source)};
  }
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return computeGeneric(generic, part);
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    return reduceElements(reduce, part);
  if (auto scan = dyn_cast<tile::ScanOp>(op))
    return scanElements(scan, part);
  if (isa<tile::LoadOp, tile::GatherOp>(op))
    return {loadElement(op, part)};

  Values operands, results;
  if (op->hasTrait<OpTrait::Elementwise>() || isa<arith::ConstantOp>(op)) {
    for (Value operand : op->getOperands())
      operands.push_back(getElement(operand, part));
    results = applyToScalars(b, op, operands);
  }
  if (results.empty())
    for (Type type : op->getResultTypes())
      results.push_back(refuse(op, "", type));
  return results;
}

} // namespace flagtree::rpu
