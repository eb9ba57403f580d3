// Fusion: an element of a fused tile is computed from elements of its operands.

#include "Emit/Emitter.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace flagtree::cpu {

Values Emitter::applyElementwise(Operation *op, Values operands) {
  int64_t lanes = 1;
  for (Value operand : operands)
    lanes = std::max(lanes, getLanes(operand));
  for (Value &operand : operands)
    operand = spread(b, operand, lanes);
  return cloneOnto(b, op, operands,
                   [&](Type element) { return getLanesType(element, lanes); });
}

/// The `i64` index of each lane of `point` along `dim`.
static Expr getLaneIndices(Builder &b, const Point &point, int dim) {
  Expr first(b, point.indices[dim]);
  if (point.extents[dim] == 1)
    return first;
  Value steps =
      arith::ConstantOp::create(b, b.getI64VectorAttr(point.getOffsets(dim)));
  return Expr(b, spread(b, first, point.lanes)) + steps;
}

Values Emitter::applyRegion(Region &region, ValueRange arguments,
                            const Point *point) {
  Block &block = region.front();
  scalars.map(block.getArguments(), arguments);
  auto lookup = [&](ValueRange old) {
    return llvm::map_to_vector(
        old, [&](Value value) { return scalars.lookup(value); });
  };
  for (Operation &op : block.without_terminator()) {
    auto extract = dyn_cast<tensor::ExtractOp>(op);
    if (auto position = dyn_cast<linalg::IndexOp>(op)) {
      auto loops = cast<linalg::LinalgOp>(region.getParentOp());
      int dim = *loops.getMatchingIndexingMap(loops.getDpsInitOperand(0))
                     .getResultPosition(b.getAffineDimExpr(position.getDim()));
      scalars.map(position,
                  getLaneIndices(b, *point, dim).to(b.getIndexType()));
    } else if (extract && point) {
      Values indices;
      for (Value old : extract.getIndices())
        indices.push_back(scalar(old).to(b.getI64Type()));
      scalars.map(extract, views.at(extract.getTensor()).gather(b, indices));
    } else if (op.hasTrait<OpTrait::Elementwise>() &&
               !isTile(op.getResult(0))) {
      scalars.map(op.getResults(),
                  applyElementwise(&op, lookup(op.getOperands())));
    } else {
      emit(&op);
    }
  }
  return lookup(block.back().getOperands());
}

Value Emitter::Elements::at(Value value, const Point &point) {
  if (!isTile(value))
    return emitter.scalars.lookup(value);
  Operation *op = value.getDefiningOp();
  bool isFused = op && cpu::isFused(op);
  std::vector<const void *> key{isFused ? op : value.getAsOpaquePointer(),
                                reinterpret_cast<void *>(intptr_t(isFused))};
  for (auto [index, extent, size] :
       llvm::zip_equal(point.indices, point.extents, getShape(value)))
    key.insert(key.end(),
               {extent == size ? nullptr : index.getAsOpaquePointer(),
                reinterpret_cast<void *>(intptr_t(extent))});
  Values &results = known[key];
  if (results.empty())
    results = isFused ? compute(op, point)
                      : Values{emitter.views.at(value).read(b, point)};
  return results[isFused ? cast<OpResult>(value).getResultNumber() : 0];
}

Value Emitter::Elements::readThrough(Value tile, AffineMap subscripts,
                                     const Point &loops) {
  // One column of such short rows is picked from a vector of all of them.
  constexpr int64_t kMostColumns = 2;
  Values indices;
  Extents extents, chosen(loops.lanes, 0);
  for (auto [subscript, size] :
       llvm::zip_equal(subscripts.getResults(), getShape(tile))) {
    Extents offsets(loops.lanes, 0);
    if (auto loop = dyn_cast<AffineDimExpr>(subscript)) {
      indices.push_back(loops.indices[loop.getPosition()]);
      extents.push_back(loops.extents[loop.getPosition()]);
      offsets = loops.getOffsets(loop.getPosition());
    } else {
      int64_t column = cast<AffineConstantExpr>(subscript).getValue();
      bool takesAll = size <= kMostColumns && loops.lanes > 1 &&
                      loops.lanes <= emitter.machine.widestLanes();
      indices.push_back(emitter.index(takesAll ? 0 : column));
      extents.push_back(takesAll ? size : 1);
      offsets.assign(loops.lanes, takesAll ? column : 0);
    }
    for (auto [lane, offset] : llvm::zip_equal(chosen, offsets))
      lane = lane * extents.back() + offset;
  }
  return pickLanes(b, at(tile, {indices, extents}), chosen);
}

Values Emitter::Elements::computeStructured(linalg::LinalgOp op,
                                            const Point &point) {
  // The loops of the operation, in the order of its result's dimensions.
  AffineMap toLoops =
      inversePermutation(op.getMatchingIndexingMap(op.getDpsInitOperand(0)));
  Values arguments;
  for (OpOperand &operand : op->getOpOperands())
    arguments.push_back(
        op.payloadUsesValueFromOperand(&operand)
            ? readThrough(operand.get(),
                          op.getMatchingIndexingMap(&operand).compose(toLoops),
                          point)
            : Value());
  return emitter.applyRegion(op->getRegion(0), arguments, &point);
}

/// The same elements of the operand of `squeeze`.
static Point squeezePoint(const Point &point, Operation *squeeze, Value zero) {
  SmallVector<int64_t> dims = *findOperandDims(squeeze);
  Values indices;
  Extents extents;
  for (int64_t dim : dims) {
    indices.push_back(dim < 0 ? zero : point.indices[dim]);
    extents.push_back(dim < 0 ? 1 : point.extents[dim]);
  }
  return {indices, extents};
}

/// The same elements of a matrix whose rows, of `width`, a reshape has joined.
static Point unflattenPoint(Builder &b, const Point &point, int64_t width) {
  Expr flat(b, point.indices[0]);
  int64_t columns = std::min(point.lanes, width);
  return {{flat >> llvm::Log2_64(width),
           columns == width ? flat.like(0) : flat & (width - 1)},
          {point.lanes / columns, columns}};
}

Values Emitter::Elements::compute(Operation *op, const Point &point) {
  Value result = op->getResult(0);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return computeStructured(structured, point);
  if (auto reduction = dyn_cast<tile::ReduceOp>(op))
    return computeReduction(reduction, point);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return {arith::ConstantOp::create(
        b, cast<SplatElementsAttr>(constant.getValue())
               .getSplatValue<TypedAttr>())};
  if (isa<tensor::EmptyOp>(op))
    return {Expr::constant(b, getElementTypeOrSelf(result), 0)};
  if (isa<tensor::SplatOp>(op))
    return {at(op->getOperand(0), point)};
  if (isRepetition(op))
    return {at(op->getOperand(0),
               unflattenPoint(b, point, getShape(op->getOperand(0))[1]))};
  if (isReshape(op))
    return {at(op->getOperand(0), squeezePoint(point, op, emitter.index(0)))};
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(at(operand, point));
  return emitter.applyElementwise(op, operands);
}

} // namespace flagtree::cpu
