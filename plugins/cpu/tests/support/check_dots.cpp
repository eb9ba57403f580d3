// Checks the dots for which no processor may be at hand: AArch64's under qemu,
// and AMX's with `amx_model`. `ROUTINES` is the macro that lists them.

#include "Dots/Routines.h"
#include "Runtime/PackedFactors.h"

#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <vector>

using namespace flagtree::cpu;

namespace {
/// Small integers, so that every order of a sum is exact.
struct Matrix {
  Matrix(const std::string &type, int rows, int columns, bool isTransposed)
      : bytes(type == "i8" ? 1 : 2), rowStride(isTransposed ? 1 : columns + 3),
        columnStride(isTransposed ? rows + 3 : 1),
        numbers((rows + 3) * (columns + 3)), data(numbers.size() * bytes) {
    static std::mt19937 random;
    for (size_t i = 0; i < numbers.size(); ++i) {
      float number = numbers[i] = int8_t(random()) / (bytes == 1 ? 1 : 16);
      uint32_t bits;
      std::memcpy(&bits, &number, sizeof(bits));
      uint32_t half = number == 0 ? 0
                                  : (bits >> 16 & 0x8000) |
                                        ((bits >> 13) - (112 << 10) & 0x7fff);
      bits = type == "i8" ? numbers[i] : type == "f16" ? half : bits >> 16;
      std::memcpy(&data[i * bytes], &bits, bytes);
    }
  }

  int at(int row, int column) const {
    return numbers[row * rowStride + column * columnStride];
  }
  Factor asFactor() const { return {data.data(), rowStride, columnStride, 0}; }

  int bytes, rowStride, columnStride;
  std::vector<int> numbers;
  std::vector<char> data;
};
} // namespace

using Dot = void (*)(const Product *, int64_t, int64_t);

template <typename Sum>
static bool isRight(Dot dot, const char *type, int m, int n, int k,
                    int variant) {
  Matrix lhs(type, m, k, variant & 1), rhs(type, k, n, variant & 2);
  std::vector<Sum> found(m * n, 5), expected(m * n, variant & 4 ? 5 : 0);
  for (int i = 0; i < m * n; ++i)
    for (int j = 0; j < k; ++j)
      expected[i] += lhs.at(i / n, j) * rhs.at(j, i % n);
  std::vector<char> room((m + kPanelColumns) * k * lhs.bytes +
                         kScratchAlignment);
  char *sums = reinterpret_cast<char *>(found.data());
  Product product{lhs.asFactor(),
                  rhs.asFactor(),
                  variant & 4 ? sums : nullptr,
                  sums,
                  room.data(),
                  m,
                  n,
                  k};
  static uint64_t launches = 0;
  packFor(++launches);
  // Without sites, and then until the factors are found packed.
  for (int use = 0; use < 4; ++use) {
    found.assign(m * n, 5);
    dot(&product, use ? 1 : 0, use ? 2 : 0);
    if (found != expected)
      return false;
  }
  return true;
}

static void check(const char *name, Dot dot, const char *type, int m, int n,
                  int k) {
  auto *compare = type[0] == 'i' ? isRight<int32_t> : isRight<float>;
  bool right = true;
  for (int i = 0; i < 27 * 8; ++i)
    right &= compare(dot, type, m * (1 + i % 3), n * (1 + i / 3 % 3),
                     k * (1 + i / 9 % 3), i / 27);
  // These factors are large enough to be kept.
  for (int variant = 0; variant < 8; ++variant)
    right &= compare(dot, type, 48, 48, 128, variant);
  std::printf("%s %s\n", name, right ? "right" : "wrong");
}

#define CHECK(NAME, ...)                                                       \
  if constexpr (std::string_view(#NAME).substr(0, 3) != "avx")                 \
    check(#NAME, flagtree_dot_keeping_##NAME, __VA_ARGS__);

int main() { ROUTINES(CHECK) }
