#include "flagtree/SubTiles/Tensors.h"

using namespace mlir;

namespace flagtree {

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

Values squeezeIndices(Builder &b, Sizes sizes, ValueRange indices) {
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

/// The offsets, sizes and strides of a slice that is one row.
static std::array<SmallVector<OpFoldResult>, 3>
describeRow(Builder &b, Sizes sizes, ValueRange indices) {
  Shape shape = squeeze(sizes);
  SmallVector<OpFoldResult> ones(shape.size(), b.getIndexAttr(1)), row = ones;
  row.back() = b.getIndexAttr(shape.back());
  return {getAsOpFoldResult(squeezeIndices(b, sizes, indices)), row, ones};
}

Value extractRow(Builder &b, Value tensor, Sizes sizes, ValueRange indices) {
  if (getShape(tensor).size() == 1)
    return tensor;
  auto [offsets, lengths, steps] = describeRow(b, sizes, indices);
  return tensor::ExtractSliceOp::create(
      b, getTensorType(getShape(tensor).back(), getElementTypeOrSelf(tensor)),
      tensor, offsets, lengths, steps);
}

Value insertRow(Builder &b, Value row, Value tensor, Sizes sizes,
                ValueRange indices) {
  if (getShape(tensor).size() == 1)
    return row;
  auto [offsets, lengths, steps] = describeRow(b, sizes, indices);
  return tensor::InsertSliceOp::create(b, row, tensor, offsets, lengths, steps);
}

} // namespace flagtree
