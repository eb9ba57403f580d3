#include "Dots/Blocked.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kLanes = 8, kRegisters = 16;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(
        _mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(lhs), __m256i(rhs)));
  }
};
} // namespace

FLAGTREE_DEFINE_DOT(avx2_i8, Blocked<Unit, Native<1>>::run)
