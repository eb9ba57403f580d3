#include "Dots/Blocked.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kLanes = 16, kRegisters = 32;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm512_dpbusd_epi32(__m512i(sum), __m512i(lhs), __m512i(rhs)));
  }
};
} // namespace

FLAGTREE_DEFINE_DOT(avx512_i8, Blocked<Unit, Native<1>>::run)
