#include "flagtree/SubTiles/Scratchpad.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace flagtree {

/// Copies are fastest from the start of a cache line.
static constexpr int64_t kAlignment = 512;

Window Scratchpad::allocate(Sizes shape, Type element, int inner,
                            int64_t copies) {
  int64_t bytes = getElementBytes(element), stride = 1;
  Window buffer{getSpillRoot(element),
                i64(b, spilledBytes / bytes),
                Values(shape.size()),
                getWhole(b, shape).offsets,
                {},
                Shape(shape),
                Expr::constant(b, element, 0)};
  auto place = [&](int dim) {
    buffer.strides[dim] = i64(b, stride);
    stride *= shape[dim];
  };
  if (inner >= 0)
    place(inner);
  for (int dim = shape.size(); dim-- > 0;)
    if (dim != inner)
      place(dim);
  for (int64_t size : shape)
    buffer.upper.push_back(i64(b, size));
  spilledBytes += llvm::alignTo(stride * bytes * copies, kAlignment);
  return buffer;
}

Window Scratchpad::allocateTemporary(Sizes shape, Type element, int inner) {
  auto found = llvm::find_if(temporaries, [&](const auto &entry) {
    return entry.first == std::tuple(Shape(shape), element, inner);
  });
  if (found == temporaries.end()) {
    temporaries.push_back({{Shape(shape), element, inner}, spilledBytes});
    return allocate(shape, element, inner);
  }
  llvm::SaveAndRestore again(spilledBytes, found->second);
  return allocate(shape, element, inner);
}

int64_t Scratchpad::getSpilledBytes() const {
  return std::max(spilledBytes, kAlignment);
}

Value Scratchpad::transpose(Value tensor, Sizes sizes, Sizes order) {
  Window buffer = allocate(sizes, getElementTypeOrSelf(tensor));
  store(buffer, tensor);
  return load(buffer.permute(order));
}

std::array<Value, 2> Scratchpad::halve(Value tensor, Sizes sizes,
                                       int64_t axis) {
  Window buffer = allocate(sizes, getElementTypeOrSelf(tensor));
  store(buffer, tensor);
  Slice half = getWhole(b, sizes);
  half.sizes[axis] /= 2;
  Value first = load(buffer.slice(b, half));
  half.offsets[axis] = i64(b, half.sizes[axis]);
  return {first, load(buffer.slice(b, half))};
}

Values Scratchpad::generate(Sizes sizes, TypeRange elements,
                            function_ref<Values(ValueRange)> compute) {
  auto buffers = llvm::map_to_vector<1>(
      elements, [&](Type element) { return allocate(sizes, element); });
  forEachChunk(b, sizes, Shape(sizes.size(), 1), [&](const Slice &one) {
    for (auto [buffer, scalar] : llvm::zip_equal(buffers, compute(one.offsets)))
      store(buffer.slice(b, one), createSplat(b, scalar, 1));
  });
  return llvm::map_to_vector(
      buffers, [&](const Window &buffer) { return load(buffer); });
}

} // namespace flagtree
