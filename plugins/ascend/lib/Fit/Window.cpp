#include "Fit/Window.h"
#include "Passes/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace flagtree::ascend {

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

Expr getAddress(Builder &b, Value root) {
  // Unlike a view, an argument begins at its aligned pointer for certain.
  if (auto view = root.getDefiningOp<memref::ViewOp>())
    return getAddress(b, view.getSource()) +
           Expr(b, view.getByteShift()).to(b.getI64Type());
  return Expr(b, memref::ExtractAlignedPointerAsIndexOp::create(b, root))
      .to(b.getI64Type());
}

Expr Window::getAddress(Builder &b) const {
  return ascend::getAddress(b, root) + Expr(b, offset) * getBytes();
}

Expr getOffset(Builder &b, Value root, Value address) {
  return (Expr(b, address) - getAddress(b, root)) >>
         llvm::Log2_64(getElementBytes(root.getType()));
}

Window choose(Expr condition, const Window &ifTrue, const Window &ifFalse,
              Value root) {
  Builder &b = condition.getBuilder();
  auto pick = [&](Value first, Value second) -> Value {
    return isEqualConstantIntOrValue(first, second)
               ? first
               : condition.select(first, second);
  };
  auto rebase = [&](const Window &window) -> Value {
    return window.root == root ? window.offset
                               : getOffset(b, root, window.getAddress(b));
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

std::pair<Expr, Expr> getExtent(Builder &b, const Window &window) {
  Expr begin = window.getAddress(b), end = begin + window.getBytes();
  for (auto [stride, from, to] :
       llvm::zip_equal(window.strides, window.lower, window.upper)) {
    Expr step = Expr(b, stride) * window.getBytes();
    Expr first = step * from, last = step * (Expr(b, to) - 1);
    begin = begin + first.min(last);
    end = end + first.max(last);
  }
  return {begin, end};
}

Expr mayOverlap(Builder &b, const Window &first, const Window &second) {
  auto [firstBegin, firstEnd] = getExtent(b, first);
  auto [secondBegin, secondEnd] = getExtent(b, second);
  return (firstBegin < secondEnd) & (secondBegin < firstEnd);
}

Expr coincide(Builder &b, const Window &first, const Window &second) {
  if (first.shape != second.shape || first.getBytes() != second.getBytes())
    return boolean(b, false);
  Expr same = first.getAddress(b) == second.getAddress(b), span = i64(b, 1);
  for (size_t dim = first.shape.size(); dim-- > 0;) {
    if (first.shape[dim] == 1)
      continue;
    Expr stride(b, first.strides[dim]);
    same = same & (stride == second.strides[dim]) & (stride >= span);
    span = stride * Expr(b, first.upper[dim]).max(second.upper[dim]);
  }
  return same;
}

} // namespace flagtree::ascend
