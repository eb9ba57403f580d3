#include "Dots/Blocked.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kBytes = 4, kLanes = 16, kRegisters = 32;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm512_fmadd_ps(__m512(lhs), __m512(rhs), __m512(sum)));
  }
};
} // namespace

void flagtree_dot_avx512_f32(const Product *product) {
  Blocked<Unit>(*product).run();
}
