#include "Fit/Shapes.h"
#include "Passes/Passes.h"

using namespace mlir;

namespace flagtree::ascend {

int64_t countElements(Sizes sizes) { return ShapedType::getNumElements(sizes); }

Shape squeeze(Sizes sizes) {
  Shape kept =
      llvm::filter_to_vector(sizes, [](int64_t size) { return size != 1; });
  return kept.empty() ? Shape{1} : kept;
}

RankedTensorType getTensorType(Sizes sizes, Type element) {
  return RankedTensorType::get(squeeze(sizes), element);
}

Shape getChunk(Sizes shape, int64_t limit) {
  // The vendor's library stops at three dimensions, and pads short rows.
  constexpr int kMaxRank = 3, kShortestRow = 16;
  Shape chunk(shape.size(), 1);
  int rank = 0;
  for (size_t dim = shape.size(); dim-- > 0 && rank < kMaxRank;) {
    chunk[dim] = std::min(shape[dim], limit);
    if (chunk[dim] == 1)
      continue;
    limit /=
        rank++ == 0 ? std::max<int64_t>(chunk[dim], kShortestRow) : chunk[dim];
  }
  return chunk;
}

Slice getWhole(Builder &b, Sizes shape) {
  return {Values(shape.size(), i64(b, 0)), Shape(shape)};
}

static void walkChunks(Builder &b, Sizes shape, Slice &slice, size_t dim,
                       function_ref<void(const Slice &)> body) {
  if (dim == shape.size())
    return body(slice);
  createLoop(i64(b, 0), i64(b, shape[dim]), slice.sizes[dim], [&](Expr offset) {
    slice.offsets[dim] = offset;
    walkChunks(b, shape, slice, dim + 1, body);
  });
}

void forEachChunk(Builder &b, Sizes shape, Sizes chunk,
                  function_ref<void(const Slice &)> body) {
  Slice slice{Values(shape.size()), Shape(chunk)};
  walkChunks(b, shape, slice, 0, body);
}

Type getStoredType(Type type) {
  return getElementTypeOrSelf(type).isInteger(1)
             ? withElementType(type, IntegerType::get(type.getContext(), 8))
             : type;
}

Value toStored(Builder &b, Value value) {
  return Expr(b, value).unsignedTo(getStoredType(getElementTypeOrSelf(value)));
}

Value fromStored(Builder &b, Value stored, Type element) {
  return element.isInteger(1) ? Expr(b, stored) != 0 : stored;
}

Value createEmpty(Builder &b, RankedTensorType type) {
  return tensor::EmptyOp::create(b, type, ValueRange());
}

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
