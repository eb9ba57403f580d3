// Dots in AMX's tile registers, each 16 rows of 16 words. Registers 0 to 3 hold
// a block of the result, 4 and 5 the left factor, and 6 and 7 the right.

#include "Dots/Packing.h"

#include <immintrin.h>

using namespace flagtree::cpu;

static constexpr int64_t kSide = 16, kRowBytes = kSide * kWordBytes;

namespace {
enum class Format { Bf16, F16, I8 };

struct alignas(64) Configuration {
  uint8_t palette = 1, startRow = 0, reserved[14] = {};
  uint16_t rowBytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
constexpr Configuration kConfiguration;
} // namespace

// The instructions take their registers as literal numbers.
#define FLAGTREE_MULTIPLY(SUM, LHS, RHS)                                       \
  if constexpr (kFormat == Format::Bf16)                                       \
    _tile_dpbf16ps(SUM, LHS, RHS);                                             \
  else if constexpr (kFormat == Format::F16)                                   \
    _tile_dpfp16ps(SUM, LHS, RHS);                                             \
  else                                                                         \
    _tile_dpbssd(SUM, LHS, RHS)
#define FLAGTREE_EACH_SUM(STEP)                                                \
  STEP(0, corner);                                                             \
  if (isWide)                                                                  \
    STEP(1, corner + kRowBytes);                                               \
  if (isTall)                                                                  \
    STEP(2, corner + kSide * rowBytes);                                        \
  if (isWide && isTall)                                                        \
  STEP(3, corner + kSide * rowBytes + kRowBytes)
#define FLAGTREE_START(SUM, OFFSET)                                            \
  (product.addend ? _tile_loadd(SUM, product.addend + (OFFSET), rowBytes)      \
                  : _tile_zero(SUM))
#define FLAGTREE_FINISH(SUM, OFFSET)                                           \
  _tile_stored(SUM, product.result + (OFFSET), rowBytes)

template <Format kFormat>
static void multiplyBlock(const Product &product, Lines lhs, const char *panel,
                          int64_t steps, int64_t corner, bool isTall,
                          bool isWide) {
  int64_t rowBytes = product.columns * kWordBytes,
          stepBytes = (1 + isWide) * kRowBytes;
  FLAGTREE_EACH_SUM(FLAGTREE_START);
  for (int64_t step = 0; step < steps; step += kSide) {
    _tile_loadd(4, lhs.data + step * kWordBytes, lhs.lineStride);
    _tile_loadd(6, panel + step * stepBytes, stepBytes);
    FLAGTREE_MULTIPLY(0, 4, 6);
    if (isWide) {
      _tile_loadd(7, panel + step * stepBytes + kRowBytes, stepBytes);
      FLAGTREE_MULTIPLY(1, 4, 7);
    }
    if (isTall) {
      _tile_loadd(5, lhs.from(kSide).data + step * kWordBytes, lhs.lineStride);
      FLAGTREE_MULTIPLY(2, 5, 6);
    }
    if (isTall && isWide) {
      FLAGTREE_MULTIPLY(3, 5, 7);
    }
  }
  FLAGTREE_EACH_SUM(FLAGTREE_FINISH);
}

/// Rows that are contiguous, in the workspace if need be.
template <int kBytes>
static Lines prepareLhs(const Product &product, int64_t steps, char *panel) {
  Lines rows = getRows(product.lhs, kBytes);
  if (rows.depthStride == kBytes)
    return rows;
  int64_t rowBytes = steps * kWordBytes;
  for (int64_t row = 0; row < product.rows; row += kSide) {
    Packer<Native<kBytes>, kSide>::pack(rows.from(row), kSide, steps, panel);
    Packer<Native<kWordBytes>, kSide>::pack({panel, kRowBytes, kWordBytes},
                                            steps, kSide,
                                            product.workspace + row * rowBytes);
  }
  return {product.workspace, rowBytes, kBytes};
}

template <Format kFormat>
static void multiply(const Product &product, Sites sites) {
  constexpr int kBytes = kFormat == Format::I8 ? 1 : 2;
  int64_t rows = product.rows, columns = product.columns,
          steps = product.depth * kBytes / kWordBytes;
  char *panel = findPanel(product, kBytes);
  Lines lhs = prepareLhs<kBytes>(product, steps, panel);
  int64_t shares = (rows / kSide + 1) / 2 * ((columns / kSide + 1) / 2);
  int64_t columnBytes = steps * kWordBytes;
  Packed kept = findPacked(sites.rhs, product.rhs, product.depth, columns,
                           kBytes, columns * columnBytes);
  Prefetcher ahead[] = {
      {product.lhs, rows, product.depth, kBytes, shares},
      kept.isFilled
          ? Prefetcher::after(kept, columns * columnBytes, shares)
          : Prefetcher(product.rhs, product.depth, columns, kBytes, shares)};
  // torch's kernels run on the same threads, with their own configuration.
  _tile_loadconfig(&kConfiguration);
  for (int64_t column = 0; column < columns; column += 2 * kSide) {
    bool isWide = column + kSide < columns;
    if (kept.data)
      panel = kept.data + column * columnBytes;
    if (!kept.isFilled)
      Packer<Native<kBytes>, kSide>::pack(
          getColumns(product.rhs, kBytes).from(column), (1 + isWide) * kSide,
          steps, panel);
    for (int64_t row = 0; row < rows; row += 2 * kSide) {
      for (Prefetcher &each : ahead)
        each.proceed();
      multiplyBlock<kFormat>(product, lhs.from(row), panel, steps,
                             (row * columns + column) * kWordBytes,
                             row + kSide < rows, isWide);
    }
  }
  _tile_release();
}

FLAGTREE_DEFINE_DOT(amx_bf16, multiply<Format::Bf16>)
FLAGTREE_DEFINE_DOT(amx_f16, multiply<Format::F16>)
FLAGTREE_DEFINE_DOT(amx_i8, multiply<Format::I8>)
