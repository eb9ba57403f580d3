#include "flagtree/SubTiles/Window.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree {

Expr Root::getOffset(Builder &b, Value other, Type element) const {
  return (Expr(b, other) - address) >> llvm::Log2_64(getElementBytes(element));
}

Window Window::ofElement(Builder &b, Root root, Value address, Type element) {
  return {root,
          root.getOffset(b, address, element),
          {i64(b, 1)},
          {i64(b, 0)},
          {i64(b, 1)},
          {1},
          Expr::constant(b, element, 0)};
}

Window Window::slice(Builder &b, const Slice &part) const {
  Window sliced = *this;
  sliced.shape = part.sizes;
  for (auto [dim, start, size] : llvm::enumerate(part.offsets, part.sizes)) {
    if (size == shape[dim])
      continue;
    auto clamp = [&, start = start, size = size](Value bound) {
      return (Expr(b, bound) - start).max(0).min(size);
    };
    sliced.offset = Expr(b, sliced.offset) + Expr(b, start) * strides[dim];
    if (!isConstantIntValue(lower[dim], 0))
      sliced.lower[dim] = clamp(lower[dim]);
    sliced.upper[dim] = isConstantIntValue(upper[dim], shape[dim])
                            ? i64(b, std::min(size, shape[dim]))
                            : clamp(upper[dim]);
  }
  return sliced;
}

Window Window::permute(Sizes order) const {
  return {root,
          offset,
          applyPermutation(strides, order),
          applyPermutation(lower, order),
          applyPermutation(upper, order),
          applyPermutation(shape, order),
          padding};
}

Window Window::reverseRows(Builder &b) const {
  Window reversed = *this;
  Expr size = i64(b, shape.back()), stride(b, strides.back());
  reversed.offset = (size - 1) * stride + offset;
  reversed.strides.back() = -stride;
  reversed.lower.back() = size - upper.back();
  reversed.upper.back() = size - lower.back();
  return reversed;
}

Window Window::reshape(Builder &b, Sizes to) const {
  Window reshaped{root, offset, {}, {}, {}, Shape(to), padding};
  for (int64_t dim : matchDimensions(to, shape)) {
    reshaped.strides.push_back(dim < 0 ? i64(b, 1) : strides[dim]);
    reshaped.lower.push_back(dim < 0 ? i64(b, 0) : lower[dim]);
    reshaped.upper.push_back(dim < 0 ? i64(b, 1) : upper[dim]);
  }
  Expr isLive = boolean(b, true);
  for (auto [size, from, until] : llvm::zip_equal(shape, lower, upper))
    if (size == 1)
      isLive = isLive & (Expr(b, from) < until);
  return reshaped.onlyIf(isLive);
}

Window Window::getRun(Builder &b, ValueRange indices, int dim, Value length,
                      int64_t size) const {
  Expr start(b, offset);
  for (auto [index, stride] : llvm::zip_equal(indices, strides))
    start = start + Expr(b, index) * stride;
  return {root,        start,    {dim < 0 ? i64(b, 1) : strides[dim]},
          {i64(b, 0)}, {length}, {size},
          padding};
}

Window Window::asStored(Builder &b) const {
  Window stored = *this;
  stored.padding = toStored(b, padding);
  return stored;
}

Window Window::onlyIf(Expr condition) const {
  Window kept = *this;
  kept.upper[0] = condition.select(upper[0], i64(condition.getBuilder(), 0));
  return kept;
}

int Window::findUnitDim() const {
  for (int dim = shape.size(); dim-- > 0;)
    if (shape[dim] > 1 && isConstantIntValue(strides[dim], 1))
      return dim;
  return -1;
}

Expr Window::isFull(Builder &b) const {
  Expr full = boolean(b, true);
  for (auto [size, from, to] : llvm::zip_equal(shape, lower, upper))
    full = full & (Expr(b, from) == 0) & (Expr(b, to) == size);
  return full;
}

Expr Window::getAddress(Builder &b) const {
  return Expr(b, root.address) + Expr(b, offset) * getBytes();
}

Window choose(Expr condition, const Window &ifTrue, const Window &ifFalse,
              Root root) {
  Builder &b = condition.getBuilder();
  auto pick = [&](Value first, Value second) -> Value {
    return isEqualConstantIntOrValue(first, second)
               ? first
               : condition.select(first, second);
  };
  auto rebase = [&](const Window &window) -> Value {
    return window.root.handle == root.handle
               ? window.offset
               : root.getOffset(b, window.getAddress(b), window.getElement());
  };
  Window chosen = ifTrue;
  chosen.root = root;
  chosen.offset = pick(rebase(ifTrue), rebase(ifFalse));
  for (size_t dim = 0; dim < chosen.shape.size(); ++dim) {
    chosen.strides[dim] = pick(ifTrue.strides[dim], ifFalse.strides[dim]);
    chosen.lower[dim] = pick(ifTrue.lower[dim], ifFalse.lower[dim]);
    chosen.upper[dim] = pick(ifTrue.upper[dim], ifFalse.upper[dim]);
  }
  return chosen;
}

std::pair<Expr, Expr> Window::getExtent(Builder &b) const {
  Expr begin = getAddress(b), end = begin + getBytes();
  for (auto [stride, from, to] : llvm::zip_equal(strides, lower, upper)) {
    Expr step = Expr(b, stride) * getBytes();
    Expr first = step * from, last = step * (Expr(b, to) - 1);
    begin = begin + first.min(last);
    end = end + first.max(last);
  }
  return {begin, end};
}

} // namespace flagtree
