// Factors that the processor has no instruction for. Packing makes two words of
// each word of them, in a type of twice the width.

#ifndef FLAGTREE_CPU_DOTS_WIDENING_H
#define FLAGTREE_CPU_DOTS_WIDENING_H

#include "Dots/Packing.h"

namespace flagtree::cpu {
namespace {

struct BrainFloats {
  static constexpr int kBytes = 2, kParts = 2;

  template <int kLanes>
  static auto widen(Vector<uint32_t, kLanes> words, int part) {
    return part ? words & 0xffff0000 : words << 16;
  }
};

struct HalfFloats {
  static constexpr int kBytes = 2, kParts = 2;

  template <int kLanes>
  static auto widen(Vector<uint32_t, kLanes> words, int part) {
    auto bits =
        __builtin_convertvector(words >> 16 * part, Vector<uint16_t, kLanes>);
    auto floats = __builtin_convertvector(
        __builtin_bit_cast(Vector<_Float16, kLanes>, bits),
        Vector<float, kLanes>);
    return __builtin_bit_cast(decltype(words), floats);
  }
};

/// The even bytes, and then the odd ones, as pairs of `int16_t`.
struct SignedBytes {
  static constexpr int kBytes = 1, kParts = 2;

  template <int kLanes>
  static auto widen(Vector<uint32_t, kLanes> words, int part) {
    auto pairs = __builtin_bit_cast(Vector<int16_t, 2 * kLanes>,
                                    part ? words : words << 8);
    return __builtin_bit_cast(decltype(words), pairs >> 8);
  }
};

} // namespace
} // namespace flagtree::cpu

#endif // FLAGTREE_CPU_DOTS_WIDENING_H
