"""Matrix products: every input type, batched and scaled."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import FLOATS, FP8, assert_close, assert_equal, like, name, poisoned, random
from .test_shapes import load_tile, store_tile


@pytest.mark.parametrize("shape", [(16, 16, 32), (64, 32, 64), (16, 128, 32)], ids=str)
@pytest.mark.parametrize("dtype", [torch.int8, *FP8, *FLOATS], ids=name)
def test_dot(dtype, shape):
    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
        a, b = load_tile(a_ptr, (M, K), M * K), load_tile(b_ptr, (N, K), N * K)
        c = load_tile(c_ptr, (M, N), M * N)
        store_tile(c_ptr, tl.dot(a, tl.trans(b), c, input_precision="ieee", out_dtype=c.dtype))

    m, n, k = shape
    sums = {torch.int8: torch.int32, torch.float64: torch.float64}.get(dtype, torch.float32)
    if dtype == torch.float16:
        sums = torch.get_default_dtype()
    a, b, c = random(m, k, dtype=dtype), random(n, k, dtype=dtype), random(m, n, dtype=sums)
    expected = a.double() @ b.double().T + c
    kernel[(1,)](a, b, c, m, n, k)
    assert_close(c, expected, 0 if dtype == torch.int8 else 1e-2 if dtype in FP8 else 1e-5)


def test_batched_dot():
    @triton.jit
    def kernel(a_ptr, b_ptr, out_ptr):
        a, b = load_tile(a_ptr, (4, 16, 32), 2048), load_tile(b_ptr, (4, 32, 16), 2048)
        store_tile(out_ptr, tl.dot(a, b))

    a, b = random(4, 16, 32, dtype=torch.float16), random(4, 32, 16, dtype=torch.float16)
    kernel[(1,)](a, b, out := poisoned(4, 16, 16))
    assert_close(out, a.double() @ b.double())


def test_an_accumulator_that_is_also_an_operand():
    @triton.jit
    def kernel(x_ptr, out_ptr, steps):
        x = load_tile(x_ptr, (32, 32), 1024)
        power, total = x, x
        for _ in range(steps):
            total = tl.dot(power, x, total * 2, input_precision="ieee")
            power = tl.dot(power, x, power, input_precision="ieee")
        store_tile(out_ptr, power - total)

    power = total = x = random(32, 32, dtype=torch.int8, low=-1, high=2).to(
        torch.get_default_dtype()
    )
    kernel[(1,)](x, out := like(x), 3)
    for _ in range(3):
        total, power = power @ x + total * 2, power @ x + power
    assert_equal(out, power - total)


@pytest.mark.parametrize("kind", ["e2m1", "e4m3", "e5m2"])
def test_scaled_dot(kind):
    @triton.jit
    def kernel(a_ptr, scale_ptr, b_ptr, out_ptr, KIND: tl.constexpr, BYTES: tl.constexpr):
        a, scale = load_tile(a_ptr, (32, BYTES), 32 * BYTES), load_tile(scale_ptr, (32, 2), 64)
        store_tile(
            out_ptr, tl.dot_scaled(a, scale, KIND, load_tile(b_ptr, (64, 32), 2048), None, "bf16")
        )

    if kind == "e2m1":
        codes, magnitudes = torch.randint(16, (32, 64)), torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
        values = torch.cat([magnitudes, -magnitudes])[codes]
        a = (codes[:, ::2] | codes[:, 1::2] << 4).to(torch.uint8)
    else:
        values = random(32, 64, dtype=FP8[kind == "e5m2"])
        a = values.view(torch.uint8)
    scale, b = (
        random(32, 2, dtype=torch.uint8, low=124, high=130),
        random(64, 32, dtype=torch.bfloat16),
    )
    kernel[(1,)](a, scale, b, out := poisoned(32, 32), kind, a.shape[1])
    factors = (2.0 ** (scale.double() - 127)).repeat_interleave(32, 1)
    assert_close(out, (values.double() * factors) @ b.double(), 1e-4)
