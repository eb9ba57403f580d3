// A dot in vector registers. A panel of the right factor, a few vectors wide,
// stays in the first-level cache. Blocks of the result, as many rows as the
// registers hold, are each accumulated over the whole depth.
//
// A `Unit` has `kLanes`, `kRegisters`, and `multiplyAdd(sum, lhs, rhs)` on
// vectors of words. A `Format` is that of the factors' elements.

#ifndef FLAGTREE_CPU_DOTS_BLOCKED_H
#define FLAGTREE_CPU_DOTS_BLOCKED_H

#include "Dots/Packing.h"

namespace flagtree::cpu {
namespace {

template <typename Unit, typename Format> class Blocked {
  static constexpr int kBytes = Format::kBytes, kParts = Format::kParts,
                       kLanes = Unit::kLanes;
  using Words = Vector<uint32_t, kLanes>;
  using Pack = Packer<Format, kLanes>;
  /// VNNI takes the left bytes as unsigned, so 128 is added to each.
  static constexpr uint32_t kBias = kBytes * kParts == 1 ? 0x80808080 : 0;

public:
  static void run(const Product &product, Sites sites) {
    Blocked dot(product, sites);
    int64_t vectors = product.columns / kLanes;
    if (Unit::kRegisters == 32 && vectors % 4 == 0)
      dot.template multiply<Unit::kRegisters / 8, 6>();
    else if (vectors % 2 == 0)
      dot.template multiply<2, Unit::kRegisters == 32 ? 8 : 6>();
    else
      dot.template multiply<1, 8>();
  }

private:
  Blocked(const Product &product, Sites sites)
      : product(product), sites(sites),
        words(product.depth * kBytes / kWordBytes), steps(words * kParts),
        liveRows(countLiveRows()), panel(findPanel(product, kBytes * kParts)),
        lhs(prepareLhs()) {}

  /// Whether the rows evict each other, and are read for so many panels that a
  /// dense copy pays.
  bool isCrowded(Lines rows) const {
    constexpr int64_t kAliasingBytes = 1024, kLeastPanels = 8;
    return rows.lineStride % kAliasingBytes == 0 &&
           rows.lineStride > words * kWordBytes &&
           product.columns >= kLeastPanels * (Unit::kRegisters / 8) * kLanes;
  }

  /// The result's depth stride is that from word to word.
  Lines prepareLhs() {
    Lines rows = getRows(product.lhs, kBytes);
    bool isContiguous = rows.depthStride == kBytes;
    if (kBytes == kWordBytes && !isContiguous)
      return rows;
    if (isContiguous && !kBias && kParts == 1 && !isCrowded(rows))
      return {rows.data, rows.lineStride, kWordBytes};
    int64_t rowBytes = steps * kWordBytes;
    keptLhs = findPacked(sites.lhs, product.lhs, product.rows, product.depth,
                         kBytes, product.rows * rowBytes);
    char *copy = keptLhs.data ? keptLhs.data : product.workspace;
    if (isContiguous) {
      if (!keptLhs.isFilled)
        copyRows(rows, copy);
      return {copy, rowBytes, kWordBytes};
    }
    if (!keptLhs.isFilled)
      packRows(rows, copy);
    return {copy, kWordBytes, product.rows * kWordBytes};
  }

  void packRows(Lines rows, char *copy) const {
    Pack::pack(rows, product.rows, words, copy);
    for (int64_t i = 0; kBias && i < product.rows * steps; ++i)
      store(copy + i * kWordBytes,
            load<uint32_t>(copy + i * kWordBytes) ^ kBias);
  }

  void copyRows(Lines rows, char *copy) const {
    for (int64_t row = 0, count = product.rows, length = words; row < count;
         ++row, copy += length * kParts * kWordBytes) {
      int64_t i = 0;
      for (; i + kLanes <= length; i += kLanes)
        convert<kLanes>(rows.from(row).data, copy, i);
      for (; i < length; i += 4)
        convert<4>(rows.from(row).data, copy, i);
    }
  }

  /// Prepares `kWidth` words of a contiguous row of the left factor.
  template <int kWidth>
  static void convert(const char *from, char *to, int64_t first) {
    auto read = load<Vector<uint32_t, kWidth>>(from + first * kWordBytes);
    to += first * kParts * kWordBytes;
    if constexpr (kParts == 1)
      store(to, read ^ kBias);
    else
      store(to, interleave(Format::widen(read, 0), Format::widen(read, 1),
                           std::make_index_sequence<2 * kWidth>()));
  }

  template <int kVectors, int kRows> void multiply() {
    constexpr int64_t kWidth = kVectors * kLanes;
    int64_t rows = product.rows, columns = product.columns;
    int64_t blocks = (liveRows + kRows - 1) / kRows;
    int64_t shares = columns / kWidth * blocks * ((steps + kPace - 1) / kPace);
    // A kept panel ends in a row of its `excess`.
    int64_t panelBytes = (steps + (kBias != 0)) * kWidth * kWordBytes,
            rhsBytes = columns / kWidth * panelBytes;
    Packed kept = findPacked(sites.rhs, product.rhs, product.depth, columns,
                             kBytes, rhsBytes);
    // Few rows leave no time to spread prefetches over, so packing does them.
    Factor rhs = product.rhs;
    Lines rhsColumns = getColumns(rhs, kBytes);
    if (blocks <= 2 && words <= kPace && rhsColumns.depthStride == kBytes)
      rhsColumns.advance = rhs.advance, rhs.advance = 0;
    Prefetcher ahead[] = {
        keptLhs.isFilled
            ? Prefetcher::after(keptLhs, rows * steps * kWordBytes, shares)
            : Prefetcher(product.lhs, rows, product.depth, kBytes, shares),
        kept.isFilled
            ? Prefetcher::after(kept, rhsBytes, shares)
            : Prefetcher(rhs, product.depth, columns, kBytes, shares)};
    for (int64_t column = 0; column < columns; column += kWidth) {
      if (kept.data)
        panel = kept.data + column / kWidth * panelBytes;
      Words excess[kVectors] = {};
      char *keptExcess = panel + steps * sizeof(excess);
      if (!kept.isFilled) {
        Pack::pack(rhsColumns.from(column), kWidth, words, panel);
        for (int64_t step = 0; kBias && step < steps; ++step)
#pragma unroll
          for (int v = 0; v < kVectors; ++v)
            excess[v] = Unit::multiplyAdd(excess[v], Words(kBias),
                                          readPanel<kVectors>(step, v));
      }
      if (kBias && kept.isFilled)
        __builtin_memcpy(excess, keptExcess, sizeof(excess));
      else if (kBias && kept.data)
        __builtin_memcpy(keptExcess, excess, sizeof(excess));
      int64_t end = liveRows == rows || isFinite<kVectors>() ? liveRows : rows;
      // The blocks are as equal as can be, as a low one cannot hide latencies.
      for (int64_t row = 0, left = (end + kRows - 1) / kRows; left > 0;
           --left) {
        int64_t count = (end - row + left - 1) / left;
        multiplyRows<kVectors, kRows>(count, row, column, excess, ahead);
        row += count;
      }
      for (int64_t row = end; row < rows && product.addend != product.result;
           ++row) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          int64_t offset = (row * columns + column + v * kLanes) * kWordBytes;
          store(product.result + offset,
                product.addend ? load<Words>(product.addend + offset)
                               : Words(0));
        }
      }
    }
  }

  /// A block that is partly masked off ends in rows of zeros, which add
  /// nothing. Looking for infinities costs about two rows, so a few are not
  /// worth it.
  int64_t countLiveRows() const {
    constexpr int64_t kLeastSaved = 4;
    using Piece = Vector<uint64_t, 2>;
    Lines rows = getRows(product.lhs, kBytes);
    int64_t live = product.rows;
    for (; rows.depthStride == kBytes && live > 1; --live) {
      Piece bits = 0;
      for (int64_t i = 0; i < words * kWordBytes; i += sizeof(Piece))
        bits |= load<Piece>(rows.from(live - 1).data + i);
      if (bits[0] | bits[1])
        break;
    }
    return product.rows - live >= kLeastSaved ? live : product.rows;
  }

  /// Whether zero times the panel is zero.
  template <int kVectors> bool isFinite() const {
    Words sums[4 * kVectors] = {}, bits = 0;
    for (int64_t step = 0; kBytes > 1 && step < steps; step += 4)
#pragma unroll
      for (int i = 0; i < 4 * kVectors; ++i)
        sums[i] =
            Unit::multiplyAdd(sums[i], Words(0), readPanel<kVectors>(step, i));
    for (Words sum : sums)
      bits |= sum;
    return __builtin_reduce_or(bits) == 0;
  }

  template <int kVectors> Words readPanel(int64_t step, int vector) const {
    return load<Words>(panel + (step * kVectors + vector) * sizeof(Words));
  }

  template <int kVectors, int kRows>
  void multiplyRows(int64_t count, int64_t row, int64_t column,
                    const Words *excess, Prefetcher *ahead) const {
    if constexpr (kRows > 1)
      if (count < kRows)
        return multiplyRows<kVectors, kRows - 1>(count, row, column, excess,
                                                 ahead);
    multiplyBlock<kVectors, kRows>(row, column, excess, ahead);
  }

  template <int kVectors, int kRows>
  [[gnu::noinline]] void multiplyBlock(int64_t row, int64_t column,
                                       const Words *excess,
                                       Prefetcher *ahead) const {
    int64_t rowBytes = product.columns * kWordBytes;
    int64_t corner = row * rowBytes + column * kWordBytes;
    const char *addend = product.addend;
    Words sums[kRows][kVectors];
#pragma unroll
    for (int r = 0; r < kRows; ++r)
#pragma unroll
      for (int v = 0; v < kVectors; ++v)
        sums[r][v] = (addend ? load<Words>(addend + corner + r * rowBytes +
                                           v * sizeof(Words))
                             : Words(0)) -
                     (kBias ? excess[v] : Words(0));
    Lines left = lhs.from(row);
    for (int64_t step = 0; step < steps;) {
      ahead[0].proceed();
      ahead[1].proceed();
#pragma nounroll
      for (int64_t end = step + kPace < steps ? step + kPace : steps;
           step < end; ++step, left.data += left.depthStride) {
        Words right[kVectors];
#pragma unroll
        for (int v = 0; v < kVectors; ++v)
          right[v] = readPanel<kVectors>(step, v);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          Words word = load<uint32_t>(left.from(r).data);
#pragma unroll
          for (int v = 0; v < kVectors; ++v)
            sums[r][v] = Unit::multiplyAdd(sums[r][v], word, right[v]);
        }
      }
    }
    char *result = product.result + corner;
#pragma unroll
    for (int r = 0; r < kRows; ++r)
#pragma unroll
      for (int v = 0; v < kVectors; ++v)
        store(result + r * rowBytes + v * sizeof(Words), sums[r][v]);
  }

  /// The steps between two shares of prefetches.
  static constexpr int64_t kPace = 32;

  const Product &product;
  const Sites sites;
  /// Along the depth: the words of a factor, and the rows of a panel.
  const int64_t words, steps, liveRows;
  char *panel;
  Packed keptLhs = {};
  const Lines lhs;
};

} // namespace
} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_DOTS_BLOCKED_H
