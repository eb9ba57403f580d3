#include "Dots/Blocked.h"
#include "Dots/Widening.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kLanes = 8, kRegisters = 16;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm256_fmadd_ps(__m256(lhs), __m256(rhs), __m256(sum)));
  }
};

struct PairUnit : Unit {
  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return sum + Words(_mm256_madd_epi16(__m256i(lhs), __m256i(rhs)));
  }
};
} // namespace

FLAGTREE_DEFINE_DOT(avx2_f32, Blocked<Unit, Native<4>>::run)
FLAGTREE_DEFINE_DOT(avx2_widened_bf16, Blocked<Unit, BrainFloats>::run)
FLAGTREE_DEFINE_DOT(avx2_widened_f16, Blocked<Unit, HalfFloats>::run)
FLAGTREE_DEFINE_DOT(avx2_widened_i8, Blocked<PairUnit, SignedBytes>::run)
