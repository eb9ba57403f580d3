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

void flagtree_dot_avx2_f32(const Product *product) {
  Blocked<Unit, Native<4>>(*product).run();
}
void flagtree_dot_avx2_widened_bf16(const Product *product) {
  Blocked<Unit, BrainFloats>(*product).run();
}
void flagtree_dot_avx2_widened_f16(const Product *product) {
  Blocked<Unit, HalfFloats>(*product).run();
}
void flagtree_dot_avx2_widened_i8(const Product *product) {
  Blocked<PairUnit, SignedBytes>(*product).run();
}
