// The runtime's dots. Each file that defines some is compiled for its own
// instruction set, so it must share no inline function with another.

#ifndef FLAGTREE_CPU_DOTS_ROUTINES_H
#define FLAGTREE_CPU_DOTS_ROUTINES_H

#include "Runtime/KernelABI.h"

// A name, the type of the factors, and what the rows, the columns and the depth
// must be multiples of. A "widened" one needs twice the usual workspace.
#define FLAGTREE_X86_DOTS(DOT)                                                 \
  DOT(amx_bf16, "bf16", 16, 16, 32)                                            \
  DOT(amx_f16, "f16", 16, 16, 32)                                              \
  DOT(amx_i8, "i8", 16, 16, 64)                                                \
  DOT(avx512_bf16, "bf16", 1, 16, 8)                                           \
  DOT(avx512_f32, "f32", 1, 16, 4)                                             \
  DOT(avx512_i8, "i8", 1, 16, 16)                                              \
  DOT(avx512_widened_bf16, "bf16", 1, 16, 8)                                   \
  DOT(avx512_widened_f16, "f16", 1, 16, 8)                                     \
  DOT(avx512_widened_i8, "i8", 1, 16, 16)                                      \
  DOT(avx2_widened_bf16, "bf16", 1, 8, 8)                                      \
  DOT(avx2_widened_f16, "f16", 1, 8, 8)                                        \
  DOT(avx2_widened_i8, "i8", 1, 8, 16)                                         \
  DOT(avx2_f32, "f32", 1, 8, 4)                                                \
  DOT(avx2_i8, "i8", 1, 8, 16)
#define FLAGTREE_ARM_DOTS(DOT)                                                 \
  DOT(neon_bf16, "bf16", 8, 8, 4)                                              \
  DOT(neon_i8, "i8", 8, 8, 8)

#define FLAGTREE_DECLARE_DOT(NAME, ...)                                        \
  extern "C" void flagtree_dot_##NAME(const flagtree::cpu::Product *product);  \
  extern "C" void flagtree_dot_keeping_##NAME(                                 \
      const flagtree::cpu::Product *product, int64_t lhsSite,                  \
      int64_t rhsSite);
FLAGTREE_X86_DOTS(FLAGTREE_DECLARE_DOT)
FLAGTREE_ARM_DOTS(FLAGTREE_DECLARE_DOT)
#undef FLAGTREE_DECLARE_DOT

// Defines both forms of a routine, from a function of a product and its sites.
#define FLAGTREE_DEFINE_DOT(NAME, ...)                                         \
  void flagtree_dot_keeping_##NAME(const Product *product, int64_t lhsSite,    \
                                   int64_t rhsSite) {                          \
    __VA_ARGS__(*product, {lhsSite, rhsSite});                                 \
  }                                                                            \
  void flagtree_dot_##NAME(const Product *product) {                           \
    flagtree_dot_keeping_##NAME(product, 0, 0);                                \
  }

#endif // FLAGTREE_CPU_DOTS_ROUTINES_H
