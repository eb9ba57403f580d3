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
  if (dim != point.laneDim)
    return first;
  auto steps = llvm::to_vector(llvm::seq<int64_t>(point.lanes));
  return Expr(b, spread(b, first, point.lanes)) +
         arith::ConstantOp::create(b, b.getI64VectorAttr(steps)).getResult();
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
      scalars.map(
          position,
          getLaneIndices(b, *point, position.getDim()).to(b.getIndexType()));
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
  std::vector<const void *> key{
      isFused ? op : value.getAsOpaquePointer(),
      reinterpret_cast<void *>(intptr_t(point.laneDim)),
      reinterpret_cast<void *>(intptr_t(isFused))};
  for (auto [index, size] : llvm::zip_equal(point.indices, getShape(value)))
    key.push_back(size == 1 ? nullptr : index.getAsOpaquePointer());
  Values &results = known[key];
  if (results.empty())
    results = isFused ? compute(op, point)
                      : Values{emitter.views.at(value).read(b, point)};
  return results[isFused ? cast<OpResult>(value).getResultNumber() : 0];
}

Values Emitter::Elements::computeStructured(linalg::LinalgOp op,
                                            const Point &point) {
  // The loops of the operation, as the subscripts of its result give them.
  AffineMap written = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  Point loops = point;
  for (auto [dim, index] : llvm::enumerate(point.indices)) {
    loops.indices[written.getDimPosition(dim)] = index;
    if (int(dim) == point.laneDim)
      loops.laneDim = written.getDimPosition(dim);
  }
  Values arguments;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!op.payloadUsesValueFromOperand(&operand)) {
      arguments.emplace_back();
      continue;
    }
    Values indices;
    int laneDim = -1;
    for (AffineExpr subscript :
         op.getMatchingIndexingMap(&operand).getResults()) {
      if (auto constant = dyn_cast<AffineConstantExpr>(subscript)) {
        indices.push_back(emitter.index(constant.getValue()));
        continue;
      }
      int loop = cast<AffineDimExpr>(subscript).getPosition();
      if (loop == loops.laneDim)
        laneDim = indices.size();
      indices.push_back(loops.indices[loop]);
    }
    arguments.push_back(at(operand.get(), {indices, laneDim, point.lanes}));
  }
  return emitter.applyRegion(op->getRegion(0), arguments, &loops);
}

/// The same elements of the operand of `squeeze`.
static Point squeezePoint(const Point &point, Operation *squeeze, Value zero) {
  SmallVector<int64_t> dims = *findOperandDims(squeeze);
  Values indices;
  int laneDim = -1;
  for (int64_t dim : dims) {
    if (dim >= 0 && dim == point.laneDim)
      laneDim = indices.size();
    indices.push_back(dim < 0 ? zero : point.indices[dim]);
  }
  return {indices, laneDim, point.lanes};
}

Values Emitter::Elements::compute(Operation *op, const Point &point) {
  Value result = op->getResult(0);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return computeStructured(structured, point);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return {arith::ConstantOp::create(
        b, cast<SplatElementsAttr>(constant.getValue())
               .getSplatValue<TypedAttr>())};
  if (isa<tensor::EmptyOp>(op))
    return {Expr::constant(b, getElementTypeOrSelf(result), 0)};
  if (isa<tensor::SplatOp>(op))
    return {at(op->getOperand(0), point)};
  if (isReshape(op))
    return {at(op->getOperand(0), squeezePoint(point, op, emitter.index(0)))};
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(at(operand, point));
  return emitter.applyElementwise(op, operands);
}

} // namespace flagtree::cpu
