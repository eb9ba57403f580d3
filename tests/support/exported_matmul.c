// Multiplies matrices of several sizes with the export of `bundled_program.py`.

#include "kernels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 100 };
static float a[MOST * MOST], b[MOST * MOST], c[MOST * MOST];

static unsigned divide_up(int size, int block) {
  return (size + block - 1) / block;
}

static int check(int m, int n, int k) {
  for (int i = 0; i < MOST * MOST; ++i)
    a[i] = drand48(), b[i] = drand48(), c[i] = NAN;
  const char *error = kernels_matmul(NULL, divide_up(m, kernels_matmul_BLOCK_M),
                                     divide_up(n, kernels_matmul_BLOCK_N), 1, a,
                                     b, c, m, n, k, 0.5f);
  if (error)
    return puts(error), 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int j = 0; j < k; ++j)
      sum += (double)a[i / n * k + j] * b[j * n + i % n];
    if (!(fabs(c[i] - sum / 2) < 1e-4))
      return printf("%d x %d x %d is wrong at %d\n", m, n, k, i), 0;
  }
  return 1;
}

int main(void) {
  if (!check(64, 64, 64) || !check(100, 37, 51) || !check(1, 1, 1))
    return 1;
  // The second step is 1, which one binary has as a constant.
  for (int step = 1; step <= 2; ++step) {
    c[3 * step] = NAN;
    if (kernels_double(NULL, 1, 1, 1, a, c, 16, 1, step) ||
        c[3 * step] != 2 * a[3])
      return 1;
  }
  puts(kernels_double(NULL, 1, 1, 1, NULL, c, 16, 1, 1));
}
