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

void flagtree_dot_avx512_f32(const Product *product) {
  Blocked<Unit, Native<4>>(*product).run();
}
void flagtree_dot_avx512_widened_bf16(const Product *product) {
  Blocked<Unit, BrainFloats>(*product).run();
}
void flagtree_dot_avx512_widened_f16(const Product *product) {
  Blocked<Unit, HalfFloats>(*product).run();
}
void flagtree_dot_avx512_widened_i8(const Product *product) {
  Blocked<PairUnit, SignedBytes>(*product).run();
}
