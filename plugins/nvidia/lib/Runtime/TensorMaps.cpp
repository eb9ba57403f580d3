// Tensor maps, the descriptors of the tensor memory accelerator (TMA).

#include "Runtime/TensorMaps.h"
#include "Runtime/Bindings.h"

using namespace flagtree::nvidia;
namespace py = pybind11;

template <typename T>
static std::vector<T> reversed(const std::vector<T> &items) {
  return {items.rbegin(), items.rend()};
}

static void expectRank(size_t rank, size_t expected) {
  if (rank != expected)
    throw py::value_error("a tensor descriptor's parts differ in rank");
}

namespace {
/// A tensor as the driver describes it: innermost dimension first.
struct Tensor {
  Tensor(uint64_t address, int dataType, uint64_t elementBytes,
         const std::vector<uint64_t> &shape,
         const std::vector<uint64_t> &strides, int swizzle, bool padsWithNaN)
      : address(address), dataType(dataType), swizzle(swizzle),
        fill(padsWithNaN), sizes(reversed(shape)),
        byteStrides(reversed(strides)) {
    if (shape.empty() || strides.size() != shape.size() || strides.back() != 1)
      throw py::value_error(
          "a tensor descriptor needs a stride for each dimension, the last 1");
    for (uint64_t &stride : byteStrides)
      stride *= elementBytes;
    // The driver skips the first stride, and reads one even at rank 1.
    byteStrides.push_back(byteStrides.back() * sizes.back());
  }

  uint64_t countSpannedBytes() const {
    uint64_t bytes = 1;
    for (size_t dim = 0; dim < sizes.size(); ++dim)
      bytes += (sizes[dim] - 1) * byteStrides[dim];
    return bytes;
  }

  uint64_t address;
  int dataType, swizzle, fill;
  std::vector<uint64_t> sizes, byteStrides;
};
} // namespace

/// Drivers up to CUDA 13.1 take some tensors of under 128 KiB for larger ones.
/// This is the remedy in NVIDIA's release notes, which Triton 3.9 applies too.
static void markAsSmall(TensorMap &map) {
  int version;
  check(cuda().cuDriverGetVersion(&version));
  if (version <= 13010)
    map.words[1] &= ~(uint64_t(1) << 21);
}

std::optional<TensorMap>
flagtree::nvidia::encodeWindow(const WindowLayout &layout, uint64_t address,
                               uint64_t rowBytes) {
  constexpr uint64_t kIndices = 1 << kWindowIndexBits,
                     kStep = 1 << kWindowStepBits;
  const uint64_t sizes[] = {layout.columns, layout.rows, kIndices, kIndices},
                 strides[] = {rowBytes, kStep, kStep * kIndices};
  const uint32_t part[] = {layout.boxColumns, layout.boxRows, 1, 1},
                 steps[] = {1, 1, 1, 1};
  TensorMap map{};
  if (cuda().cuTensorMapEncodeTiled(&map, layout.dataType, std::size(sizes),
                                    address, sizes, strides, part, steps,
                                    /*interleave=*/0, layout.swizzle,
                                    kL2Promotion128Bytes, /*fill=*/0) != 0)
    return std::nullopt;
  // The tensor's real size is not known.
  markAsSmall(map);
  return map;
}

static py::bytes finish(TensorMap &map, const Tensor &tensor) {
  if (tensor.countSpannedBytes() < (128 << 10))
    markAsSmall(map);
  return {reinterpret_cast<const char *>(&map), sizeof(map)};
}

static py::bytes encodeTiled(const Tensor &tensor,
                             const std::vector<uint32_t> &block) {
  size_t rank = tensor.sizes.size();
  expectRank(block.size(), rank);
  TensorMap map{};
  check(cuda().cuTensorMapEncodeTiled(
      &map, tensor.dataType, rank, tensor.address, tensor.sizes.data(),
      &tensor.byteStrides[1], reversed(block).data(),
      std::vector<uint32_t>(rank, 1).data(), /*interleave=*/0, tensor.swizzle,
      kL2Promotion128Bytes, tensor.fill));
  return finish(map, tensor);
}

static py::bytes encodeIm2col(const Tensor &tensor, uint32_t pixels,
                              uint32_t channels, const std::vector<int> &lower,
                              const std::vector<int> &upper,
                              const std::vector<uint32_t> &steps) {
  size_t rank = tensor.sizes.size();
  expectRank(steps.size(), rank);
  expectRank(lower.size() + 2, rank);
  expectRank(upper.size() + 2, rank);
  TensorMap map{};
  check(cuda().cuTensorMapEncodeIm2col(
      &map, tensor.dataType, rank, tensor.address, tensor.sizes.data(),
      &tensor.byteStrides[1], reversed(lower).data(), reversed(upper).data(),
      channels, pixels, reversed(steps).data(),
      /*interleave=*/0, tensor.swizzle, kL2Promotion128Bytes, tensor.fill));
  return finish(map, tensor);
}

void flagtree::nvidia::bindTensorMaps(py::module_ &module) {
  using Sizes = std::vector<uint64_t>;
  py::class_<Tensor>(module, "Tensor", py::module_local())
      .def(py::init<uint64_t, int, uint64_t, Sizes, Sizes, int, bool>())
      .def("encode_tiled", encodeTiled)
      .def("encode_im2col", encodeIm2col);
}
