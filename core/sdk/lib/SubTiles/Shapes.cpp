#include "flagtree/SubTiles/Shapes.h"

using namespace mlir;

namespace flagtree {

int64_t countElements(Sizes sizes) { return ShapedType::getNumElements(sizes); }

Shape squeeze(Sizes sizes) {
  Shape kept =
      llvm::filter_to_vector(sizes, [](int64_t size) { return size != 1; });
  return kept.empty() ? Shape{1} : kept;
}

int64_t squeezeAxis(Sizes sizes, int64_t axis) {
  return axis - llvm::count(sizes.take_front(axis), 1);
}

Shape squeezeOrder(Sizes sizes, Sizes order) {
  Shape squeezed;
  for (int64_t dim : order)
    if (sizes[dim] != 1)
      squeezed.push_back(squeezeAxis(sizes, dim));
  return squeezed;
}

RankedTensorType getTensorType(Sizes sizes, Type element) {
  return RankedTensorType::get(squeeze(sizes), element);
}

Shape getChunk(Sizes shape, int64_t limit) {
  // Copy engines and vector units stop at three dimensions, and pad short rows.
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

void forEachChunk(Builder &b, Sizes shape, Sizes chunk,
                  function_ref<void(const Slice &)> body) {
  createLoopNest(
      chunk,
      [&](size_t dim) { return std::pair{i64(b, 0), i64(b, shape[dim])}; },
      [&](const Values &offsets) { body({offsets, Shape(chunk)}); });
}

void forEachChunk(Builder &b, const Slice &within, Sizes chunk,
                  function_ref<void(const Slice &)> body) {
  forEachChunk(b, within.sizes, chunk, [&](Slice part) {
    for (auto [offset, start] : llvm::zip_equal(part.offsets, within.offsets))
      offset = Expr(b, offset) + start;
    body(part);
  });
}

} // namespace flagtree
