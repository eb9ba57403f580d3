#ifndef FLAGTREE_CPU_RUNTIME_EXTENT_H
#define FLAGTREE_CPU_RUNTIME_EXTENT_H

#include "Runtime/KernelABI.h"

#include <algorithm>

namespace flagtree::cpu {

/// The bytes from `begin` up to `end`. By default there are none.
struct Extent {
  uint64_t begin = UINT64_MAX, end = 0;

  /// From the first to the last byte of a window.
  static Extent of(const WindowRecord &window) {
    Extent extent{window.base, window.base + window.elementBytes};
    for (int64_t i = 0; i < window.rank; ++i) {
      auto [size, stride, lower, upper] = window.dimensions()[i];
      if (lower >= upper)
        return {};
      extent.stretch(lower, upper, uint64_t(stride) * window.elementBytes);
    }
    return extent;
  }

  /// Widens it by the indices from `lower` up to `upper` along one dimension.
  void stretch(int64_t lower, int64_t upper, uint64_t strideBytes) {
    int64_t first = lower * strideBytes, last = (upper - 1) * strideBytes;
    begin += std::min(first, last);
    end += std::max(first, last);
  }

  bool overlaps(Extent other) const {
    return begin < other.end && other.begin < end;
  }
  /// Also holds for a window at a wild address, which wraps around.
  bool contains(uint64_t address) const {
    return (begin != UINT64_MAX || end != 0) && address - begin < end - begin;
  }
};

} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_RUNTIME_EXTENT_H
