// A model of AMX's instructions, after their description in Intel's manual.

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace model {
inline char tiles[8][16][64];
inline bool isConfigured;

inline float readHalf(const char *element, bool isBrain) {
  uint16_t bits;
  std::memcpy(&bits, element, 2);
  if (isBrain)
    return __builtin_bit_cast(float, uint32_t(bits) << 16);
  int exponent = bits >> 10 & 31;
  return std::ldexp((bits & 1023) + (exponent ? 1024 : 0), exponent - 25) *
         (bits >> 15 ? -1 : 1);
}

template <typename Sum, typename Read>
void multiply(int sum, int lhs, int rhs, int bytes, Read read) {
  assert(isConfigured && sum != lhs && sum != rhs && lhs != rhs);
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      Sum total;
      std::memcpy(&total, &tiles[sum][row][4 * column], 4);
      for (int k = 0; k < 64; k += bytes)
        total += read(&tiles[lhs][row][k]) *
                 read(&tiles[rhs][k / 4][4 * column + k % 4]);
      std::memcpy(&tiles[sum][row][4 * column], &total, 4);
    }
  }
}
} // namespace model

/// The model has only eight full tiles, in palette 1.
inline void _tile_loadconfig(const void *configuration) {
  char expected[64] = {1};
  for (int tile = 0; tile < 8; ++tile)
    expected[16 + 2 * tile] = 64, expected[48 + tile] = 16;
  model::isConfigured = std::memcmp(configuration, expected, 64) == 0;
}
inline void _tile_release() { model::isConfigured = false; }
inline void _tile_zero(int tile) { std::memset(model::tiles[tile], 0, 1024); }
inline void _tile_loadd(int tile, const char *base, int64_t stride) {
  for (int row = 0; row < 16; ++row)
    std::memcpy(model::tiles[tile][row], base + row * stride, 64);
}
inline void _tile_stored(int tile, char *base, int64_t stride) {
  for (int row = 0; row < 16; ++row)
    std::memcpy(base + row * stride, model::tiles[tile][row], 64);
}
inline void _tile_dpbssd(int sum, int lhs, int rhs) {
  model::multiply<int32_t>(sum, lhs, rhs, 1,
                           [](char *x) { return int8_t(*x); });
}
inline void _tile_dpbf16ps(int sum, int lhs, int rhs) {
  model::multiply<float>(sum, lhs, rhs, 2,
                         [](char *x) { return model::readHalf(x, true); });
}
inline void _tile_dpfp16ps(int sum, int lhs, int rhs) {
  model::multiply<float>(sum, lhs, rhs, 2,
                         [](char *x) { return model::readHalf(x, false); });
}
