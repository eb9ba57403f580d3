// IEEE binary16, for hosts whose compiler has no such type.
#pragma once

#include <cstdint>
#include <cstring>

namespace rpu_model {
/// A NaN, which stands for every value that the hardware leaves undefined.
constexpr uint16_t kPoison = 0xffff;

inline uint32_t bitsOf(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float floatFromBits(uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline float widen(uint16_t bits) {
  uint32_t sign = uint32_t(bits & 0x8000) << 16, magnitude = bits & 0x7fff;
  if (magnitude >= 0x7c00)
    return floatFromBits(sign | 0x7f800000 | magnitude << 13);
  if (magnitude < 0x400)
    return floatFromBits(sign | bitsOf(float(magnitude) * 0x1p-24f));
  return floatFromBits(sign | ((magnitude << 13) + (112 << 23)));
}

/// Rounds to nearest, ties to even.
inline uint16_t narrow(float value) {
  uint32_t sign = bitsOf(value) >> 16 & 0x8000;
  uint32_t magnitude = bitsOf(value) & 0x7fffffff;
  if (magnitude > 0x7f800000)
    return sign | 0x7e00;
  if (magnitude >= bitsOf(65520.0f))
    return sign | 0x7c00;
  // Floats next to 0.5 are 2^-24 apart, as subnormals are: the sum rounds.
  if (magnitude < bitsOf(0x1p-14f))
    return sign | (bitsOf(floatFromBits(magnitude) + 0.5f) - bitsOf(0.5f));
  return sign | (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
}
} // namespace rpu_model
