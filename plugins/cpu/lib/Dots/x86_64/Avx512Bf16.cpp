#include "Dots/Blocked.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kLanes = 16, kRegisters = 32;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm512_dpbf16_ps(__m512(sum), __m512bh(lhs), __m512bh(rhs)));
  }
};
} // namespace

FLAGTREE_DEFINE_DOT(avx512_bf16, Blocked<Unit, Native<2>>::run)
