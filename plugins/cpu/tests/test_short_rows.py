"""Tiles whose rows are shorter than a vector, so that a loop takes several rows at a time."""

import math

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

shapes = st.tuples(*[st.sampled_from([1, 2, 4, 16])] * 3, st.sampled_from([1, 2, 4, 8]))


@triton.jit
def compose(a, b, c, d):
    """Affine maps, one after the other. Their order matters."""
    return a * c, b * c + d


@triton.jit
def mix(x_ptr, out_ptr, SHAPE: tl.constexpr, ORDER: tl.constexpr, AXIS: tl.constexpr):
    size: tl.constexpr = SHAPE[0] * SHAPE[1] * SHAPE[2] * SHAPE[3]
    i = tl.arange(0, size).reshape(SHAPE[0], SHAPE[1], SHAPE[2], SHAPE[3])
    x = tl.load(x_ptr + i).permute(ORDER[0], ORDER[1], ORDER[2], ORDER[3])
    _, folded = tl.reduce((x, x + 1), AXIS, compose, keep_dims=True)
    first, second = tl.split(tl.join(x - folded, x * tl.sum(x, 3, keep_dims=True)) + 1)
    tl.store(out_ptr + tl.arange(0, size), tl.ravel(first ^ second))


@settings(max_examples=30)
@given(shape=shapes, order=st.permutations(range(4)), axis=st.integers(0, 3))
def test_reductions_meet_their_own_elements_in_order(shape, order, axis):
    given = torch.randint(-99, 99, shape, dtype=torch.int64)
    mix[(1,)](given, out := torch.full((math.prod(shape),), 12345), shape, tuple(order), axis)
    x, folded = given.permute(order), 0
    for each in x.split(1, axis):
        folded = folded * each + each + 1
    assert torch.equal(out, ((x - folded + 1) ^ (x * x.sum(3, keepdim=True) + 1)).flatten())


@triton.jit(do_not_specialize=["rows"])
def normalize(x_ptr, out_ptr, rows, stride, STEP: tl.constexpr, WIDTH: tl.constexpr):
    row, column = tl.arange(0, 64)[:, None], tl.arange(0, WIDTH)[None, :]
    x = tl.load(x_ptr + row * (STEP or stride) + column, row < rows, 0).to(tl.float32)
    powers = tl.exp(x - tl.max(x, 1)[:, None])
    tl.store(out_ptr + row * WIDTH + column, powers / tl.sum(powers, 1)[:, None], row < rows)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("width", [2, 4, 8])
@pytest.mark.parametrize("gap, is_constant", [(0, True), (3, True), (3, False)])
def test_short_rows_are_read_in_place(dtype, width, gap, is_constant):
    x = torch.randn(64, width + gap).to(dtype)
    for rows in 64, 37:
        out, expected = torch.full((2, 64, width), torch.nan)
        normalize[(1,)](x, out, rows, x.stride(0), is_constant * x.stride(0), width)
        expected[:rows] = x[:rows, :width].float().softmax(1)
        torch.testing.assert_close(out, expected, equal_nan=True)


@triton.jit
def rearrange(x_ptr, out_ptr, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    i = tl.arange(0, ROWS)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    tl.store(out_ptr + i, tl.flip(tl.sort(tl.load(x_ptr + i), 1), 1))


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("shape", [(1, 256), (32, 2), (4, 32)], ids=str)
def test_sorts_are_vector_code(dtype, shape):
    x = torch.randint(-99, 99, shape).to(dtype)
    kernel = rearrange[(1,)](x, out := torch.full_like(x, 111), *shape)
    assert torch.equal(out, x.sort(1, descending=True).values)
    assert "shufflevector" in kernel.asm["llir"]
