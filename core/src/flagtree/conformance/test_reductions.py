"""Reductions and scans, with any combiner and several operands."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import FLOATS, assert_close, assert_equal, like, name, poisoned, random, storable_like
from .test_shapes import load_tile, store_tile

along_each_axis = pytest.mark.parametrize("axis", [0, 1, 2])


@along_each_axis
@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int64, *FLOATS], ids=name)
def test_builtin_reductions(dtype, axis):
    @triton.jit
    def kernel(x_ptr, out_ptr, AXIS: tl.constexpr):
        x = load_tile(x_ptr, (4, 2, 64), 512)
        results = (
            tl.sum(x, AXIS),
            tl.max(x, AXIS),
            tl.min(x, AXIS),
            tl.argmax(x, AXIS),
            tl.argmin(x, AXIS),
        )
        for i in tl.static_range(5):
            store_tile(out_ptr + i * results[0].numel, results[i])

    # Small whole numbers have ties, and exact sums in every type.
    x = random(4, 2, 64, dtype=torch.int8, low=-3 * dtype.is_signed, high=4)
    expected = torch.stack(
        [x.sum(axis), x.amax(axis), x.amin(axis), x.argmax(axis), x.argmin(axis)]
    )
    kernel[(1,)](x.to(dtype), out := storable_like(expected), axis)
    assert_equal(out, expected)


@triton.jit
def merge_moments(mean, spread, count, other_mean, other_spread, other_count):
    total = count + other_count
    delta = other_mean - mean
    share = other_count / total
    return mean + delta * share, spread + other_spread + delta * delta * count * share, total


@along_each_axis
def test_welford(axis):
    @triton.jit
    def kernel(x_ptr, out_ptr, AXIS: tl.constexpr):
        x = load_tile(x_ptr, (4, 8, 64), 2048).to(tl.float32)
        mean, spread, count = tl.reduce((x, x * 0, x * 0 + 1), AXIS, merge_moments)
        store_tile(out_ptr, spread / count)
        store_tile(out_ptr + mean.numel, mean)

    x = random(4, 8, 64)
    expected = torch.stack(torch.var_mean(x, axis, correction=0))
    kernel[(1,)](x, out := like(expected), axis)
    assert_close(out, expected)


@triton.jit
def almost_a_sum(a, b):
    return a * b + a + b


@triton.jit
def larger_by_branching(a, b):
    if a > b:
        return a
    return b


def test_custom_combiners():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 256))
        tl.store(out_ptr, tl.reduce(x, 0, almost_a_sum))
        tl.store(out_ptr + 1, tl.reduce(x, 0, larger_by_branching))

    x = 2 * random(256, dtype=torch.int64)
    kernel[(1,)](x, out := poisoned(2, dtype=torch.int64))
    assert_equal(out, torch.stack([(x + 1).prod() - 1, x.max()]))


def test_a_long_half_precision_sum_keeps_its_digits():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        store_tile(out_ptr, tl.sum(load_tile(x_ptr, (2048, 2), 4096), 0))

    x = torch.rand(2048, 2).bfloat16()
    kernel[(1,)](x, out := poisoned(2))
    assert_close(out, x.float().sum(0), 0.02)


@triton.jit
def compose(scale, offset, next_scale, next_offset):
    return scale * next_scale, offset * next_scale + next_offset


@along_each_axis
@pytest.mark.parametrize("reverse", [False, True])
def test_scans(axis, reverse):
    @triton.jit
    def kernel(x_ptr, out_ptr, AXIS: tl.constexpr, REVERSE: tl.constexpr):
        scale, offset = (
            load_tile(x_ptr, (4, 8, 32), 1024),
            load_tile(x_ptr + 1024, (4, 8, 32), 1024),
        )
        _, states = tl.associative_scan((scale, offset), AXIS, compose, reverse=REVERSE)
        store_tile(out_ptr, states)
        store_tile(out_ptr + 1024, tl.cumsum(offset, AXIS, reverse=REVERSE))

    x = random(2, 4, 8, 32, dtype=torch.int32)
    kernel[(1,)](x, out := like(x), axis, reverse)
    state = total = 0
    for i in sorted(range(x.shape[1 + axis]), reverse=reverse):
        scale, offset = x.select(1 + axis, i)
        state, total = state * scale + offset, total + offset
        assert_equal(out.select(1 + axis, i), torch.stack([state, total]))
