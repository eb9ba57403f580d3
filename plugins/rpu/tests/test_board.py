"""The smoke test of a board: the eleven cases of the published backend, against NumPy.

Unlike there, every operand is an ordinary row-major array.
"""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.usefixtures("rpu")


@triton.jit
def small(out_ptr, a_ptr, b_ptr, c_ptr, CASE: tl.constexpr):
    line = tl.arange(0, 16)
    square = line[:, None] * 16 + line[None, :]
    a, b, c = tl.load(a_ptr + line), tl.load(b_ptr + line), tl.load(c_ptr + line)
    matrix = tl.load(a_ptr + square)
    if CASE == "add_n16":
        tl.store(out_ptr + line, a + b)
    elif CASE == "mul_n16":
        tl.store(out_ptr + line, a * b)
    elif CASE == "relu_n16":
        tl.store(out_ptr + line, tl.maximum(a, 0.0))
    elif CASE == "maximum_n16":
        tl.store(out_ptr + line, tl.maximum(a, b))
    elif CASE == "broadcast_add_16x16":
        tl.store(out_ptr + square, matrix + b[:, None])
    elif CASE == "mul_add_n16":
        tl.store(out_ptr + line, a * b + c)
    elif CASE == "add_mul_n16":
        tl.store(out_ptr + line, (a + b) * c)
    elif CASE == "gemm_16x16x16":
        tl.store(out_ptr + square, tl.dot(matrix, tl.load(b_ptr + square)))
    elif CASE == "softmax_n16":
        weights = tl.exp(a - tl.max(a))
        tl.store(out_ptr + line, weights / tl.sum(weights))
    else:
        tl.store(out_ptr + line, tl.sum(matrix, 0 if CASE == "reduce_sum_axis0_16x16" else 1))


EXACT = {
    "add_n16": lambda a, b, c: a[0] + b[0],
    "mul_n16": lambda a, b, c: a[0] * b[0],
    "relu_n16": lambda a, b, c: np.maximum(a[0], 0),
    "maximum_n16": lambda a, b, c: np.maximum(a[0], b[0]),
    "broadcast_add_16x16": lambda a, b, c: a + b[0][:, None],
}
CLOSE = {
    "mul_add_n16": lambda a, b, c: a[0] * b[0] + c[0],
    "add_mul_n16": lambda a, b, c: (a[0] + b[0]) * c[0],
    "gemm_16x16x16": lambda a, b, c: a @ b,
    "softmax_n16": lambda a, b, c: np.exp(a[0]) / np.exp(a[0]).sum(),
    "reduce_sum_axis0_16x16": lambda a, b, c: a.sum(0),
    "reduce_sum_axis1_16x16": lambda a, b, c: a.sum(1),
}


@pytest.mark.parametrize("case", EXACT | CLOSE)
def test_published_case(case):
    inputs = np.random.default_rng(0).uniform(-1, 1, (3, 16, 16)).astype(np.float16)
    expected = (EXACT | CLOSE)[case](*inputs.astype(np.float64)).astype(np.float16)
    out = torch.full(expected.shape, torch.nan, dtype=torch.float16)
    small[(1,)](out, *map(torch.tensor, inputs), case)
    atol, rtol = (0, 0) if case in EXACT else (1.5e-3, 2e-3)
    np.testing.assert_allclose(out.numpy(), expected, rtol, atol)
