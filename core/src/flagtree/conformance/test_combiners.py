"""Custom combiners are as accurate as a tree, and meet only the tile's own elements."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import assert_close, assert_equal, like, poisoned, random
from .test_shapes import load_tile, store_tile


@triton.jit
def add_pairs(a, b, other_a, other_b):
    return a + other_a, b + other_b


@triton.jit
def add_pairs_and_round(a, b, other_a, other_b):
    return (a.to(tl.float32) + other_a).to(a.dtype), (b.to(tl.float32) + other_b).to(b.dtype)


@triton.jit
def add_pairs_by_branching(a, b, other_a, other_b):
    if a != 0:
        other_a += a
    return other_a, b + other_b


@pytest.mark.parametrize(
    "combiner",
    [add_pairs, add_pairs_and_round, add_pairs_by_branching],
    ids=lambda combiner: combiner.__name__,
)
@pytest.mark.parametrize("along", ["reduce", "scan", "reverse"])
@pytest.mark.parametrize(
    "dtype, shape, axis",
    [
        (torch.bfloat16, (1024, 16), 0),
        (torch.bfloat16, (1, 16384), 1),
        (torch.float16, (4096, 2), 0),
    ],
    ids=["bfloat16-columns", "bfloat16-row", "float16-columns"],
)
def test_long_sums_of_pairs(dtype, shape, axis, along, combiner):
    @triton.jit
    def kernel(x_ptr, out_ptr, SHAPE: tl.constexpr, AXIS: tl.constexpr, ALONG: tl.constexpr):
        x = load_tile(x_ptr, SHAPE, SHAPE[0] * SHAPE[1])
        if ALONG == "reduce":
            sums, squares = tl.reduce((x, x * x), AXIS, combiner)
        else:
            sums, squares = tl.associative_scan((x, x * x), AXIS, combiner, ALONG == "reverse")
        store_tile(out_ptr, sums)
        store_tile(out_ptr + sums.numel, squares)

    for x in torch.ones(shape, dtype=dtype), (torch.rand(shape) + 0.25).to(dtype):
        terms = torch.stack([x, x * x]).double()
        if along == "reverse":
            expected = terms.flip(1 + axis).cumsum(1 + axis).flip(1 + axis)
        else:
            expected = terms.sum(1 + axis) if along == "reduce" else terms.cumsum(1 + axis)
        out = poisoned(*expected.shape, dtype=dtype)
        kernel[(1,)](x, out, shape, axis, along)
        assert_close(out, expected, 4 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("shape, axis", [((65536, 2), 0), ((1, 131072), 1)], ids=["columns", "row"])
def test_long_sums_in_float32(shape, axis):
    @triton.jit
    def kernel(x_ptr, total_ptr, running_ptr, SHAPE: tl.constexpr, AXIS: tl.constexpr):
        x = load_tile(x_ptr, SHAPE, SHAPE[0] * SHAPE[1])
        store_tile(total_ptr, tl.sum(x, AXIS))
        store_tile(running_ptr, tl.cumsum(x, AXIS))

    x = torch.full(shape, 0.1, dtype=torch.float32)
    total, running = poisoned(shape[1 - axis], dtype=x.dtype), like(x)
    kernel[(1,)](x, total, running, shape, axis)
    assert_close(total, x.double().sum(axis), 1e-5)
    assert_close(running, x.double().cumsum(axis), 1e-5)


@triton.jit
def add_positive(a, b):
    tl.device_assert((a > 0) & (b > 0), "not an element")
    return a + b


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("shape, axis", [((1, 2), 1), ((8, 4), 0), ((2, 8192), 1)], ids=str)
def test_a_combiner_meets_no_padding(shape, axis, reverse):
    @triton.jit(debug=True)
    def kernel(x_ptr, out_ptr, SHAPE: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr):
        x = load_tile(x_ptr, SHAPE, SHAPE[0] * SHAPE[1])
        store_tile(out_ptr, tl.associative_scan(x, AXIS, add_positive, reverse=REVERSE))

    x = random(*shape, dtype=torch.int32, low=1)
    kernel[(1,)](x, out := like(x), shape, axis, reverse)
    assert_equal(out, x.flip(axis).cumsum(axis).flip(axis) if reverse else x.cumsum(axis))


@triton.jit
def keep_greatest(a, i, b, j, IS_FIRST: tl.constexpr):
    """As in torch.argmax, NaN is the greatest."""
    is_tie = (a == b) | ((a != a) & (b != b))
    wins = (a > b) | ((a != a) & (b == b)) | (is_tie & ((i < j) if IS_FIRST else (i > j)))
    return tl.where(wins, a, b), tl.where(wins, i, j)


@triton.jit
def keep_first_greatest(a, i, b, j):
    return keep_greatest(a, i, b, j, True)


@triton.jit
def keep_last_greatest(a, i, b, j):
    return keep_greatest(a, i, b, j, False)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_maximum_with_its_index_among_ties_and_nans(is_first):
    @triton.jit
    def kernel(x_ptr, value_ptr, index_ptr, IS_FIRST: tl.constexpr):
        rows, columns = tl.arange(0, 8), tl.arange(0, 16)[None, :]
        x = tl.load(x_ptr + rows[:, None] * 16 + columns)
        if IS_FIRST:
            value, index = tl.reduce((x, columns.broadcast_to(8, 16)), 1, keep_first_greatest)
        else:
            value, index = tl.reduce((x, columns.broadcast_to(8, 16)), 1, keep_last_greatest)
        tl.store(value_ptr + rows, value)
        tl.store(index_ptr + rows, index)

    x = random(8, 16).round().clamp(-1, 1)
    x[0], x[1], x[2, 3::5] = torch.nan, -torch.inf, torch.nan
    value, index = poisoned(8), poisoned(8, dtype=torch.int32)
    kernel[(1,)](x, value, index, is_first)
    assert_equal(value, x.amax(1))
    assert_equal(index, x.argmax(1) if is_first else 15 - x.flip(1).argmax(1))
