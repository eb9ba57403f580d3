#include "Runtime/KernelABI.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

using namespace flagtree::cpu;

/// Transposes a square of one 16-byte vector a side. Strides are in bytes.
template <typename Element, size_t... kLanes>
static void transposeSquare(uint64_t from, uint64_t fromStride, uint64_t to,
                            uint64_t toStride, std::index_sequence<kLanes...>) {
  constexpr size_t kSide = sizeof...(kLanes), kHalf = kSide / 2;
  using Vector = Element __attribute__((ext_vector_type(kSide)));
  std::array<Vector, kSide> rows, mixed;
  (std::memcpy(&rows[kLanes],
               reinterpret_cast<void *>(from + kLanes * fromStride),
               sizeof(Vector)),
   ...);
#pragma unroll
  for (size_t round = 1; round < kSide; round *= 2) {
#pragma unroll
    for (size_t i = 0; i < kHalf; ++i) {
      mixed[2 * i] = __builtin_shufflevector(
          rows[i], rows[i + kHalf], kLanes / 2 + kLanes % 2 * kSide...);
      mixed[2 * i + 1] = __builtin_shufflevector(
          rows[i], rows[i + kHalf], kHalf + kLanes / 2 + kLanes % 2 * kSide...);
    }
    rows = mixed;
  }
  (std::memcpy(reinterpret_cast<void *>(to + kLanes * toStride), &rows[kLanes],
               sizeof(Vector)),
   ...);
}

namespace {
template <typename Element, bool kReading> struct WindowCopy {
  using Dimension = WindowRecord::Dimension;

  // Addresses stay integers: those of masked-off elements may be anything.
  static void move(Element *tile, uint64_t address, int64_t count) {
    void *memory = reinterpret_cast<void *>(address);
    if (kReading)
      std::memcpy(tile, memory, count * sizeof(Element));
    else
      std::memcpy(memory, tile, count * sizeof(Element));
  }

  /// With a constant stride, the compiler makes this a loop of shuffles.
  template <int kStride>
  static void readEvery(Element *__restrict tile, uint64_t address,
                        int64_t lower, int64_t upper) {
    auto *memory = reinterpret_cast<const char *>(
        address + uint64_t(lower) * kStride * sizeof(Element));
    for (int64_t i = 0; i < upper - lower; ++i)
      std::memcpy(tile + lower + i,
                  memory + i * kStride * int64_t(sizeof(Element)),
                  sizeof(Element));
  }

  static constexpr int64_t kSide = 16 / sizeof(Element);

  /// Copies `kSide` rows that are neighbours in memory, which runs down them.
  [[gnu::noinline]] void copyAcross(Element *tile, uint64_t address) const {
    int64_t lower = std::max(last->lower, skip),
            upper = std::max(last->upper, lower);
    int64_t whole = lower + (upper - lower) / kSide * kSide;
    uint64_t step = uint64_t(last->stride) * sizeof(Element),
             rowBytes = last->size * sizeof(Element);
    for (int64_t i = lower; i < whole; i += kSide) {
      uint64_t inTile = reinterpret_cast<uint64_t>(tile + i),
               inMemory = address + i * step;
      if (kReading)
        transposeSquare<Element>(inMemory, step, inTile, rowBytes,
                                 std::make_index_sequence<kSide>());
      else
        transposeSquare<Element>(inTile, rowBytes, inMemory, step,
                                 std::make_index_sequence<kSide>());
    }
    for (int64_t row = 0; row < kSide;
         ++row, tile += last->size, address += sizeof(Element)) {
      if (kReading)
        std::fill(tile + skip, tile + lower, padding);
      if (whole < last->size)
        WindowCopy{last, whole, padding}.copy(last, tile, address, last->size);
    }
  }

  /// Copies the elements of `dim` and the dimensions after it, `count` in all.
  void copy(const Dimension *dim, Element *tile, uint64_t address,
            int64_t count) const {
    bool isRow = dim == last;
    int64_t start = isRow ? skip : 0, inner = isRow ? 1 : count / dim->size;
    int64_t lower = std::max(dim->lower, start),
            upper = std::max(dim->upper, lower);
    if (kReading) {
      std::fill(tile + start * inner, tile + lower * inner, padding);
      std::fill(tile + upper * inner, tile + count, padding);
    }
    uint64_t step = uint64_t(dim->stride) * sizeof(Element);
    if (!isRow) {
      int64_t i = lower;
      // Rows that overlap in memory must be written in order.
      if (dim + 1 == last && dim->stride == 1 &&
          std::abs(last->stride) >= upper - lower)
        for (; i + kSide <= upper; i += kSide)
          copyAcross(tile + i * inner, address + i * step);
      for (; i < upper; ++i)
        copy(dim + 1, tile + i * inner, address + i * step, inner);
    } else if (kReading && dim->stride == 2) {
      readEvery<2>(tile, address, lower, upper);
    } else if (kReading && dim->stride == -1) {
      readEvery<-1>(tile, address, lower, upper);
    } else if (dim->stride != 1) {
      for (int64_t i = lower; i < upper; ++i)
        move(tile + i, address + i * step, 1);
    } else if (lower < upper) {
      move(tile + lower, address + lower * step, upper - lower);
    }
  }

  static void run(const WindowRecord *window, void *tile, int64_t skip) {
    const Dimension *dims = window->dimensions();
    int64_t count = 1;
    for (int64_t dim = 0; dim < window->rank; ++dim)
      count *= dims[dim].size;
    WindowCopy{dims + window->rank - 1, skip, Element(window->padding)}.copy(
        dims, static_cast<Element *>(tile), window->base, count);
  }

  const Dimension *last;
  int64_t skip;
  Element padding;
};
} // namespace

template <bool kReading>
static void copyWindow(const WindowRecord *window, void *tile, int64_t skip) {
  switch (window->elementBytes) {
  case 1:
    return WindowCopy<uint8_t, kReading>::run(window, tile, skip);
  case 2:
    return WindowCopy<uint16_t, kReading>::run(window, tile, skip);
  case 4:
    return WindowCopy<uint32_t, kReading>::run(window, tile, skip);
  default:
    return WindowCopy<uint64_t, kReading>::run(window, tile, skip);
  }
}

void flagtree::cpu::readWindow(const WindowRecord *window, void *tile,
                               int64_t skip) {
  copyWindow<true>(window, tile, skip);
}

void flagtree::cpu::writeWindow(const WindowRecord *window, void *tile,
                                int64_t skip) {
  copyWindow<false>(window, tile, skip);
}

void flagtree::cpu::transpose(const void *from, void *to, int64_t rows,
                              int64_t columns, int64_t elementBytes) {
  struct {
    WindowRecord window;
    WindowRecord::Dimension dimensions[2];
  } record{{nullptr, reinterpret_cast<uint64_t>(from), elementBytes, 0, 2},
           {{rows, 1, 0, rows}, {columns, rows, 0, columns}}};
  readWindow(&record.window, to, 0);
}
