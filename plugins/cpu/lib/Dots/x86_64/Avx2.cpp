#include "Dots/Blocked.h"

#include <immintrin.h>

using namespace flagtree::cpu;

namespace {
struct Unit {
  static constexpr int kBytes = 4, kLanes = 8, kRegisters = 16;
  using Words = Vector<uint32_t, kLanes>;

  static Words multiplyAdd(Words sum, Words lhs, Words rhs) {
    return Words(_mm256_fmadd_ps(__m256(lhs), __m256(rhs), __m256(sum)));
  }
};
} // namespace

void flagtree_dot_avx2_f32(const Product *product) {
  Blocked<Unit>(*product).run();
}
