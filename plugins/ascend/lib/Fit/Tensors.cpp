#include "Fit/Tensors.h"
#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::ascend {

Value createSplat(Builder &b, Value scalar, Sizes sizes) {
  return b.createOrFold<tensor::SplatOp>(
      scalar, getTensorType(sizes, scalar.getType()));
}

Value createPositions(Builder &b, const Slice &slice, size_t dim) {
  Type i32 = b.getI32Type();
  Shape line(slice.sizes.size(), 1);
  line[dim] = slice.sizes[dim];
  Value start = Expr(b, slice.offsets[dim]).to(i32);
  if (line[dim] == 1)
    return createSplat(b, start, slice.sizes);
  RankedTensorType type = getTensorType(line, i32);
  auto range = linalg::GenericOp::create(
      b, type, ValueRange(), createEmpty(b, type), b.getMultiDimIdentityMap(1),
      utils::IteratorType::parallel,
      [&](OpBuilder &nested, Location location, ValueRange) {
        Builder inner(location, nested);
        Value position = Expr(inner, linalg::IndexOp::create(inner, 0)).to(i32);
        linalg::YieldOp::create(inner, position);
      });
  return createBroadcast(
      b, Expr(b, range.getResult(0)) + createSplat(b, start, line), line,
      slice.sizes);
}

Value createBroadcast(Builder &b, Value tensor, Sizes from, Sizes to) {
  if (from == to)
    return tensor;
  if (countElements(from) == 1)
    return createSplat(b, extractOnly(b, tensor), to);
  Shape added;
  int64_t dim = 0;
  for (auto [before, after] : llvm::zip_equal(from, to)) {
    if (before != after)
      added.push_back(dim);
    dim += after != 1;
  }
  Value empty = createEmpty(b, getTensorType(to, getElementTypeOrSelf(tensor)));
  return linalg::BroadcastOp::create(b, tensor, empty, added)->getResult(0);
}

static Values squeezeIndices(Builder &b, Sizes sizes, ValueRange indices) {
  Values kept;
  for (auto [size, index] : llvm::zip_equal(sizes, indices))
    if (size != 1)
      kept.push_back(toIndex(b, index));
  return kept.empty() ? Values{toIndex(b, i64(b, 0))} : kept;
}

Value extractElement(Builder &b, Value tensor, Sizes sizes,
                     ValueRange indices) {
  Value stored = b.createOrFold<tensor::ExtractOp>(
      toStored(b, tensor), squeezeIndices(b, sizes, indices));
  return fromStored(b, stored, getElementTypeOrSelf(tensor));
}

Value extractOnly(Builder &b, Value tensor) {
  return extractElement(b, tensor, {}, {});
}

Value createReduction(Builder &b, StringRef name, Value tensor, int64_t dim) {
  Type element = getElementTypeOrSelf(tensor);
  Shape rest(getShape(tensor));
  rest.erase(rest.begin() + dim);
  auto reduce = linalg::ReduceOp::create(
      b, tensor, createEmpty(b, RankedTensorType::get(rest, element)), dim,
      [&](OpBuilder &nested, Location location, ValueRange pair) {
        Operation *step =
            nested.create(location, nested.getStringAttr(name), pair, element);
        linalg::YieldOp::create(nested, location, step->getResults());
      });
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(reduce);
  Value neutral = arith::ConstantOp::create(
      b, *arith::getNeutralElement(&reduce.getBody()->front()));
  reduce.getInitsMutable().assign(
      linalg::FillOp::create(b, neutral, reduce.getInits())->getResults());
  b.setInsertionPointAfter(reduce);
  if (rest.empty())
    return tensor::ExtractOp::create(b, reduce.getResult(0), ValueRange());
  return reduce.getResult(0);
}

Values generate(Builder &b, Sizes sizes, TypeRange elements,
                function_ref<Values(ValueRange)> compute) {
  Values results;
  if (countElements(sizes) == 1) {
    for (Value scalar : compute(getWhole(b, sizes).offsets))
      results.push_back(createSplat(b, scalar, sizes));
    return results;
  }
  for (Type element : elements)
    results.push_back(
        createEmpty(b, getTensorType(sizes, getStoredType(element))));
  Values indices(sizes.size());
  std::function<Values(size_t, ValueRange)> fill = [&](size_t dim,
                                                       ValueRange tensors) {
    if (dim < sizes.size())
      return createLoop(i64(b, 0), i64(b, sizes[dim]), 1, tensors,
                        [&](Expr index, ValueRange carried) {
                          indices[dim] = index;
                          return fill(dim + 1, carried);
                        });
    b.getBlock()->getParentOp()->setAttr("ExtractedLoadOrStore",
                                         b.getUnitAttr());
    Values filled;
    for (auto [scalar, tensor] : llvm::zip_equal(compute(indices), tensors))
      filled.push_back(tensor::InsertOp::create(
          b, toStored(b, scalar), tensor, squeezeIndices(b, sizes, indices)));
    return filled;
  };
  results = fill(0, results);
  for (auto [result, element] : llvm::zip_equal(results, elements))
    result = fromStored(b, result, element);
  return results;
}

} // namespace flagtree::ascend
