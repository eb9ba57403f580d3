#include "Emit/Fragments.h"

using namespace mlir;

namespace flagtree::rpu {

Axis Axis::along(Sizes shape, int dim, int shift) {
  int64_t extent = dim < 0 ? 1 : std::min(shape[dim] >> shift, kSide);
  return extent > 1 ? Axis{dim, shift, extent} : Axis();
}

Layout Layout::getDense(Sizes shape) {
  int rows = -1, columns = -1;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (size > 1)
      rows = std::exchange(columns, dim);
  return {rows < 0 ? Axis::along(shape, columns, kSideBits)
                   : Axis::along(shape, rows),
          Axis::along(shape, columns)};
}

int64_t Layout::getSpan(int dim) const {
  int64_t span = 1;
  for (Axis axis : {threads, lanes})
    span *= axis.dim == dim ? axis.extent : 1;
  return span;
}

int64_t Layout::countFragments(Sizes shape) const {
  return ShapedType::getNumElements(shape) / (threads.extent * lanes.extent);
}

Fragment Fragment::at(Axis Layout::*axis, Expr position) const {
  Fragment part = *this;
  if (Axis gone = std::exchange(part.*axis, {}))
    part.origin[gone.dim] =
        position.like(origin[gone.dim]) + (position << gone.shift);
  return part;
}

Fragment Fragment::permute(Builder &b, ArrayRef<int64_t> dims) const {
  Fragment moved = *this;
  moved.origin = llvm::map_to_vector(dims, [&](int64_t dim) {
    return dim < 0 ? Value(i32(b, 0)) : origin[dim];
  });
  for (Axis *axis : {&moved.threads, &moved.lanes}) {
    auto found = llvm::find(dims, axis->dim);
    *axis = *axis && found != dims.end()
                ? Axis{int(found - dims.begin()), axis->shift, axis->extent}
                : Axis();
  }
  return moved;
}

void forEachFragment(Builder &b, Sizes shape, Layout layout,
                     function_ref<void(const Fragment &)> body) {
  auto steps = llvm::map_to_vector(
      llvm::seq<int>(shape.size()),
      [&](int dim) -> int64_t { return layout.getSpan(dim); });
  createLoopNest(
      steps,
      [&](size_t dim) { return std::pair{i32(b, 0), i32(b, shape[dim])}; },
      [&](const Values &origin) { body({layout, origin}); });
}

Values reindex(Builder &b, ValueRange indices, Sizes from, Sizes to) {
  Expr flat = i32(b, 0);
  for (auto [index, size] : llvm::zip_equal(indices, from))
    flat = flat * size + index;
  Values result(to.size());
  for (size_t dim = to.size(); dim-- > 0; flat = flat >> llvm::Log2_64(to[dim]))
    result[dim] = flat & (to[dim] - 1);
  return result;
}

Stored Stored::allocate(Builder &b, Sizes shape, Layout layout, bool isWide) {
  return {AllocOp::create(b, layout.countFragments(shape) << isWide), shape,
          layout, isWide};
}

Stored Stored::allocateFor(Builder &b, Value tile, Layout layout) {
  int planes = isFloat(tile) ? 1
                             : llvm::divideCeil(getElementBits(tile.getType()),
                                                kPlaneBits);
  Sizes shape = getShape(tile);
  return {AllocOp::create(b, layout.countFragments(shape) * planes), shape,
          layout, false, planes};
}

Stored Stored::getPlane(Builder &b, int plane) const {
  return {Expr(b, first) + plane * layout.countFragments(shape), shape, layout};
}

Value Stored::locate(Builder &b, ValueRange origin) const {
  Expr number = i32(b, 0);
  for (auto [dim, index, size] : llvm::enumerate(origin, shape))
    if (int64_t span = layout.getSpan(dim); span < size)
      number = number * (size / span) + (Expr(b, index) >> llvm::Log2_64(span));
  return (number << int(isWide)) + first;
}

} // namespace flagtree::rpu
