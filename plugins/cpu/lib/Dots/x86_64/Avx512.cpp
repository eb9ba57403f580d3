#include "Dots/Blocked.h"
#include "Dots/Widening.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kLanes = 16, kRegisters = 32;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm512_fmadd_ps(__m512(lhs), __m512(rhs), __m512(sum)));
  }
};

struct PairUnit : Unit {
  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return sum + Words(_mm512_madd_epi16(__m512i(lhs), __m512i(rhs)));
  }
};
} // namespace

FLAGTREE_DEFINE_DOT(avx512_f32, Blocked<Unit, Native<4>>::run)
FLAGTREE_DEFINE_DOT(avx512_widened_bf16, Blocked<Unit, BrainFloats>::run)
FLAGTREE_DEFINE_DOT(avx512_widened_f16, Blocked<Unit, HalfFloats>::run)
FLAGTREE_DEFINE_DOT(avx512_widened_i8, Blocked<PairUnit, SignedBytes>::run)
