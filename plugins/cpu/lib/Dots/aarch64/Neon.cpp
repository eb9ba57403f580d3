// BFMMLA and SMMLA multiply two rows by two columns, over eight bytes of depth.
// Both factors are packed in strips of eight lines, as four such pairs a step.

#include "Dots/Packing.h"

#include <arm_neon.h>

using namespace flagtree::cpu;

static constexpr int64_t kStrip = 8, kPairs = kStrip / 2, kStepBytes = 8;
using Pair = Vector<uint64_t, 2>;

template <int kBytes>
static void packStrip(Lines lines, int64_t steps, char *strip) {
  constexpr int kGroup = kStepBytes / kBytes;
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t line = 0; line < kStrip; ++line, strip += kStepBytes) {
      const char *first =
          lines.from(line).data + step * kGroup * lines.depthStride;
      if (lines.depthStride == kBytes)
        __builtin_memcpy(strip, first, kStepBytes);
      else
        for (int i = 0; i < kGroup; ++i)
          __builtin_memcpy(strip + i * kBytes, first + i * lines.depthStride,
                           kBytes);
    }
  }
}

template <int kBytes> static Pair multiplyAdd(Pair sum, Pair lhs, Pair rhs) {
  if constexpr (kBytes == 2)
    return Pair(
        vbfmmlaq_f32(float32x4_t(sum), bfloat16x8_t(lhs), bfloat16x8_t(rhs)));
  else
    return Pair(vmmlaq_s32(int32x4_t(sum), int8x16_t(lhs), int8x16_t(rhs)));
}

/// Each half of a sum is two neighbours in one row of the result.
template <int kBytes>
static void multiplyBlock(const Product &product, const char *lhs,
                          const char *rhs, int64_t steps, int64_t corner) {
  auto locate = [&](int r, int c, int half) {
    return corner + ((2 * r + half) * product.columns + 2 * c) * kWordBytes;
  };
  Pair sums[kPairs][kPairs] = {};
#pragma unroll
  for (int i = 0; i < 2 * kPairs * kPairs; ++i)
    if (int r = i / 2 / kPairs, c = i / 2 % kPairs; product.addend)
      sums[r][c][i % 2] = load<uint64_t>(product.addend + locate(r, c, i % 2));
  for (int64_t step = 0; step < steps; ++step)
#pragma unroll
    for (int i = 0; i < kPairs * kPairs; ++i) {
      int r = i / kPairs, c = i % kPairs;
      sums[r][c] = multiplyAdd<kBytes>(
          sums[r][c], load<Pair>(lhs + (step * kPairs + r) * sizeof(Pair)),
          load<Pair>(rhs + (step * kPairs + c) * sizeof(Pair)));
    }
#pragma unroll
  for (int i = 0; i < 2 * kPairs * kPairs; ++i) {
    int r = i / 2 / kPairs, c = i / 2 % kPairs;
    store<uint64_t>(product.result + locate(r, c, i % 2), sums[r][c][i % 2]);
  }
}

template <int kBytes>
static void multiply(const Product &product, Sites sites) {
  int64_t rows = product.rows, columns = product.columns, depth = product.depth,
          lineBytes = depth * kBytes, steps = lineBytes / kStepBytes;
  Packed left = findPacked(sites.lhs, product.lhs, rows, depth, kBytes,
                           rows * lineBytes),
         right = findPacked(sites.rhs, product.rhs, depth, columns, kBytes,
                            columns * lineBytes);
  char *lhs = left.data ? left.data : product.workspace;
  for (int64_t row = 0; row < rows && !left.isFilled; row += kStrip)
    packStrip<kBytes>(getRows(product.lhs, kBytes).from(row), steps,
                      lhs + row * lineBytes);
  for (int64_t column = 0; column < columns; column += kStrip) {
    char *panel = right.data ? right.data + column * lineBytes
                             : findPanel(product, kBytes);
    if (!right.isFilled)
      packStrip<kBytes>(getColumns(product.rhs, kBytes).from(column), steps,
                        panel);
    for (int64_t row = 0; row < rows; row += kStrip)
      multiplyBlock<kBytes>(product, lhs + row * lineBytes, panel, steps,
                            (row * columns + column) * kWordBytes);
  }
}

FLAGTREE_DEFINE_DOT(neon_bf16, multiply<2>)
FLAGTREE_DEFINE_DOT(neon_i8, multiply<1>)
