#include "Runtime/KernelABI.h"

#include <algorithm>
#include <cstring>

using namespace flagtree::cpu;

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
      for (int64_t i = lower; i < upper; ++i)
        copy(dim + 1, tile + i * inner, address + i * step, inner);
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
