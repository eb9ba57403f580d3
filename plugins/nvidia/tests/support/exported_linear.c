// Multiplies fp16 matrices of several sizes on the GPU, with the export of the
// kernel in `test_bundles_on_gpu.py`.

#include "kernels.h"

#include <cuda.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 300, COUNT = MOST * MOST };
static _Float16 a[COUNT], b[COUNT];
static float c[COUNT];

static void require(CUresult status) {
  if (status != CUDA_SUCCESS)
    printf("CUDA error %d\n", status), exit(1);
}

static void *upload(const void *host, size_t bytes) {
  CUdeviceptr device;
  require(cuMemAlloc(&device, bytes));
  require(cuMemcpyHtoD(device, host, bytes));
  return (void *)device;
}

static unsigned divide_up(int size, int block) {
  return (size + block - 1) / block;
}

static int check(int m, int n, int k) {
  for (int i = 0; i < COUNT; ++i)
    a[i] = drand48(), b[i] = drand48(), c[i] = NAN;
  void *result = upload(c, sizeof c);
  const char *error =
      kernels_matmul(NULL, divide_up(m, kernels_matmul_BLOCK),
                     divide_up(n, kernels_matmul_BLOCK), 1, upload(a, sizeof a),
                     upload(b, sizeof b), result, m, n, k);
  if (error)
    return puts(error), 0;
  require(cuMemcpyDtoH(c, (CUdeviceptr)result, sizeof c));
  for (int i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int j = 0; j < k; ++j)
      sum += (double)a[i / n * k + j] * b[j * n + i % n];
    if (!(fabs(c[i] - sum) < 1e-2))
      return printf("%d x %d x %d is wrong at %d\n", m, n, k, i), 0;
  }
  return isnan(c[m * n]);
}

int main(void) {
  CUcontext context;
  require(cuInit(0));
  require(cuDevicePrimaryCtxRetain(&context, 0));
  require(cuCtxSetCurrent(context));
  return !(check(256, 256, 256) && check(299, 37, 151) && check(1, 1, 1));
}
