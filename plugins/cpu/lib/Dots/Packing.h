// x86's dot instructions take 32-bit *words*: one, two or four elements that
// follow each other along the depth. A *panel* has a row of words for each step
// of the depth, with one word for each of some rows of the left factor, or
// columns of the right.

#ifndef FLAGTREE_CPU_DOTS_PACKING_H
#define FLAGTREE_CPU_DOTS_PACKING_H

#include "Dots/Routines.h"
#include "Runtime/PackedFactors.h"

#include <utility>

namespace flagtree::cpu {
namespace {

constexpr int64_t kWordBytes = 4, kLineBytes = 64;

template <typename Element, int kLanes>
using Vector = Element __attribute__((ext_vector_type(kLanes)));

template <typename T> T load(const char *address) {
  T value;
  __builtin_memcpy(&value, address, sizeof(T));
  return value;
}
template <typename T> void store(char *address, T value) {
  __builtin_memcpy(address, &value, sizeof(T));
}

inline void prefetch(const char *address, int64_t distance) {
  __builtin_prefetch(reinterpret_cast<void *>(uintptr_t(address) + distance), 0,
                     2);
}

/// A factor as *lines* that run along the depth. Strides are in bytes.
struct Lines {
  const char *data;
  int64_t lineStride, depthStride;
  /// If not 0, packing prefetches so many bytes ahead of what it reads.
  int64_t advance = 0;

  Lines from(int64_t line) const {
    return {data + line * lineStride, lineStride, depthStride, advance};
  }
};

inline Lines getRows(const Factor &lhs, int64_t bytes) {
  return {lhs.data, lhs.rowStride * bytes, lhs.columnStride * bytes};
}
inline Lines getColumns(const Factor &rhs, int64_t bytes) {
  return {rhs.data, rhs.columnStride * bytes, rhs.rowStride * bytes};
}

/// Interleaves the low or the high halves of each `kSpan` lanes of two vectors.
template <int kSpan, bool kHigh, typename V, std::size_t... kIndices>
V zip(V first, V second, std::index_sequence<kIndices...>) {
  return __builtin_shufflevector(first, second,
                                 kIndices / kSpan * kSpan + kHigh * kSpan / 2 +
                                     kIndices % kSpan / 2 +
                                     kIndices % 2 * sizeof...(kIndices)...);
}
template <typename V, std::size_t... kIndices>
auto interleave(V first, V second, std::index_sequence<kIndices...>) {
  return __builtin_shufflevector(
      first, second, kIndices / 2 + kIndices % 2 * sizeof...(kIndices) / 2 ...);
}
template <typename V, std::size_t... kIndices>
auto concatenate(V first, V second, std::index_sequence<kIndices...>) {
  return __builtin_shufflevector(first, second, kIndices...);
}

/// Elements that an instruction takes as they are. Others: `Widening.h`.
template <int kElementBytes> struct Native {
  static constexpr int kBytes = kElementBytes, kParts = 1;

  template <int kLanes> static auto widen(Vector<uint32_t, kLanes> words, int) {
    return words;
  }
};

/// Steps count a factor's own words. Each gives `kParts` rows of the panel.
template <typename Format, int kLanes> struct Packer {
  using Words = Vector<uint32_t, kLanes>;
  static constexpr int kBytes = Format::kBytes, kParts = Format::kParts,
                       kGroup = kWordBytes / kBytes;

  template <int kWidth>
  static void put(char *panel, int64_t step, int64_t stepBytes,
                  Vector<uint32_t, kWidth> words) {
#pragma unroll
    for (int part = 0; part < kParts; ++part)
      store(panel + (step * kParts + part) * stepBytes,
            Format::widen(words, part));
  }

  /// `kSpan` words from each of the lines that are `kSpan` apart.
  template <int kSpan, int kWidth>
  static Vector<uint32_t, kWidth> loadPieces(const char *data, int64_t stride) {
    if constexpr (kWidth == kSpan)
      return load<Vector<uint32_t, kSpan>>(data);
    else
      return concatenate(
          loadPieces<kSpan, kWidth / 2>(data, stride),
          loadPieces<kSpan, kWidth / 2>(data + kWidth / 2 * stride, stride),
          std::make_index_sequence<kWidth>());
  }

  /// Packs `kLanes` contiguous lines, `kSpan` steps at a time.
  template <int kSpan>
  static void transpose(const Lines &from, int64_t steps, char *panel,
                        int64_t stepBytes) {
    auto lanes = std::make_index_sequence<kLanes>();
    // Passing it by value would go through the stack, and stall there.
    const Lines lines = from;
    for (int64_t step = 0; step < steps; step += kSpan) {
      if (lines.advance && step * kWordBytes % kLineBytes == 0)
#pragma unroll
        for (int i = 0; i < kLanes; ++i)
          prefetch(lines.from(i).data + step * kWordBytes, lines.advance);
      Words rows[kSpan], mixed[kSpan];
#pragma unroll
      for (int i = 0; i < kSpan; ++i)
        rows[i] = loadPieces<kSpan, kLanes>(
            lines.from(i).data + step * kWordBytes, lines.lineStride);
#pragma unroll
      for (int round = 1; round < kSpan; round *= 2) {
#pragma unroll
        for (int i = 0; i < kSpan / 2; ++i) {
          mixed[2 * i] = zip<kSpan, false>(rows[i], rows[i + kSpan / 2], lanes);
          mixed[2 * i + 1] =
              zip<kSpan, true>(rows[i], rows[i + kSpan / 2], lanes);
        }
        __builtin_memcpy(rows, mixed, sizeof(rows));
      }
#pragma unroll
      for (int i = 0; i < kSpan; ++i)
        put(panel, step + i, stepBytes, rows[i]);
    }
  }

  /// One step of `kLanes` lines that are neighbours in memory.
  static Words gatherStep(const char *data, int64_t stride) {
    auto twice = std::make_index_sequence<2 * kLanes>();
    using Halves = Vector<uint16_t, kLanes>;
    auto loadHalves = [&](int half) {
      if constexpr (kBytes == 2)
        return load<Halves>(data + half * stride);
      else
        return __builtin_bit_cast(
            Halves,
            interleave(
                load<Vector<uint8_t, kLanes>>(data + 2 * half * stride),
                load<Vector<uint8_t, kLanes>>(data + (2 * half + 1) * stride),
                twice));
    };
    if constexpr (kBytes == kWordBytes)
      return load<Words>(data);
    else
      return __builtin_bit_cast(
          Words, interleave(loadHalves(0), loadHalves(1), twice));
  }

  /// `steps` is a multiple of 4.
  static void pack(Lines lines, int64_t count, int64_t steps, char *panel) {
    int64_t whole = count / kLanes * kLanes, stepBytes = count * kWordBytes;
    if (lines.depthStride != kBytes) {
      for (int64_t step = 0; step < steps; ++step)
        for (int64_t line = 0; line < whole; line += kLanes)
          put(panel + line * kWordBytes, step, stepBytes,
              gatherStep(lines.from(line).data +
                             step * kGroup * lines.depthStride,
                         lines.depthStride));
    } else {
      // Sixteen lines may all fall in one set of the cache, so each is read
      // a whole cache line at a time.
      auto *move =
          kLanes == 16 && steps % 16 == 0 ? transpose<kLanes> : transpose<4>;
      for (int64_t line = 0; line < whole; line += kLanes)
        move(lines.from(line), steps, panel + line * kWordBytes, stepBytes);
    }
    for (int64_t line = whole; line < count; ++line)
      for (int64_t step = 0; step < steps; ++step) {
        char word[kWordBytes];
        for (int k = 0; k < kGroup; ++k)
          __builtin_memcpy(word + k * kBytes,
                           lines.from(line).data +
                               (step * kGroup + k) * lines.depthStride,
                           kBytes);
        put(panel + line * kWordBytes, step, stepBytes,
            load<Vector<uint32_t, 1>>(word));
      }
  }
};

/// Fetches the factor of the kernel's next dot, a little at a time.
class Prefetcher {
public:
  /// It has asked for all after `shares` calls of `proceed`.
  Prefetcher(const Factor &factor, int64_t rows, int64_t columns, int64_t bytes,
             int64_t shares)
      : row(uintptr_t(factor.data) + factor.advance) {
    bool isRowMajor = factor.columnStride == 1;
    stride = (isRowMajor ? factor.rowStride : factor.columnStride) * bytes;
    rowBytes = (isRowMajor ? columns : rows) * bytes;
    rowBytes += (row | stride) % kLineBytes ? kLineBytes : 0;
    left = !factor.advance ? 0 : isRowMajor ? rows : columns;
    share = (left * (rowBytes / kLineBytes + 1) + shares - 1) / shares;
  }

  /// Factors are kept in the order of their use.
  static Prefetcher after(Packed kept, int64_t bytes, int64_t shares) {
    return {{kept.data, bytes, 1, bytes}, 1, bytes, 1, shares};
  }

  void proceed() {
    for (int64_t i = 0; i < share && left > 0; ++i) {
      __builtin_prefetch(reinterpret_cast<void *>(row + offset), 0, 2);
      if ((offset += kLineBytes) >= rowBytes)
        offset = 0, row += stride, --left;
    }
  }

private:
  uintptr_t row;
  int64_t stride, rowBytes, left, share, offset = 0;
};

inline char *findPanel(const Product &product, int64_t bytes) {
  int64_t lhsBytes = product.rows * product.depth * bytes;
  return product.workspace +
         (lhsBytes + kLineBytes - 1) / kLineBytes * kLineBytes;
}

} // namespace
} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_DOTS_PACKING_H
