"""Kernels that Triton's own simplifying passes get wrong in some release, and their neighbours."""

import functools
import operator

import pytest
import torch
import triton
import triton.language as tl

from .tensors import FLOATS, assert_close, assert_equal, like, name, poisoned, random, storable
from .test_shapes import load_tile, store_tile


def small_integers(*shape, dtype=None):
    """Their products add up exactly in any order, and in any type."""
    return random(*shape, dtype=torch.int8, low=-2, high=3).to(dtype or torch.get_default_dtype())


@triton.jit
def spread_products(x_ptr, y_ptr, X: tl.constexpr, Y: tl.constexpr):
    x, y = load_tile(x_ptr, X, X[0] * X[1]), load_tile(y_ptr, Y, Y[0] * Y[1])
    return x[:, :, None] * y[None, :, :]


@triton.jit
def sum_products(x_ptr, y_ptr, out_ptr, X: tl.constexpr, Y: tl.constexpr, AXIS: tl.constexpr):
    store_tile(out_ptr, tl.sum(spread_products(x_ptr, y_ptr, X, Y), AXIS))


def check_sum_of_products(x, y, axis, tolerance=0):
    expected = (x.double()[:, :, None] * y.double()).sum(axis).to(x.dtype)
    shapes = (tl.constexpr(tuple(each.shape)) for each in (x, y))
    sum_products[(1,)](x, y, out := like(expected), *shapes, axis)
    assert_close(out, expected, tolerance)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_a_sum_of_outer_products(dtype, axis):
    check_sum_of_products(*small_integers(2, 16, 16, dtype=dtype), axis)


@pytest.mark.parametrize(
    "shapes",
    [[(32, 4), (4, 16)], [(16, 1), (8, 16)], [(16, 8), (1, 16)], [(16, 1), (1, 16)]],
    ids=str,
)
def test_a_sum_of_outer_products_of_other_shapes(shapes):
    check_sum_of_products(*(small_integers(*shape) for shape in shapes), 1)


def test_a_sum_of_outer_products_keeps_every_bit():
    check_sum_of_products(random(32, 16), random(16, 32), 1, tolerance=1e-5)


def test_a_sum_of_outer_products_in_four_dimensions():
    @triton.jit
    def kernel(x_ptr, y_ptr, out_ptr):
        x, y = load_tile(x_ptr, (16, 2, 2), 64), load_tile(y_ptr, (2, 16, 2), 64)
        store_tile(out_ptr, tl.sum(x[:, :, None, :] * y[None, :, :, :], 1))

    x, y = small_integers(16, 2, 2), small_integers(2, 16, 2)
    kernel[(1,)](x, y, out := poisoned(16, 16, 2))
    assert_equal(out, (x[:, :, None] * y).sum(1))


@triton.jit
def add_and_keep(total, same, other, _):
    return total + other, same


def test_outer_products_that_are_reduced_beside_another_tile():
    @triton.jit
    def kernel(x_ptr, y_ptr, out_ptr):
        products = spread_products(x_ptr, y_ptr, (16, 16), (16, 16))
        total, three = tl.reduce((products, tl.full(products.shape, 3, tl.int32)), 1, add_and_keep)
        store_tile(out_ptr, total + three)

    x, y = small_integers(2, 16, 16)
    kernel[(1,)](x, y, out := like(x))
    assert_equal(out, x @ y + 3)


@pytest.mark.parametrize("flag", [0, 2])
def test_a_masked_load_stays_before_a_store(flag):
    @triton.jit
    def kernel(x_ptr, out_ptr, flag):
        lanes, is_on = tl.arange(0, 128), flag > 0
        old = tl.load(x_ptr + lanes, is_on)
        tl.store(x_ptr + lanes, 0.0)
        tl.store(out_ptr + lanes, tl.where(is_on, old, 7.0))

    @triton.jit
    def branching(x_ptr, out_ptr, flag):
        lanes, is_on = tl.arange(0, 128), flag > 0
        old = tl.load(x_ptr + lanes, is_on)
        result = tl.full((128,), 7.0, old.dtype)
        tl.store(x_ptr + lanes, 0.0)
        if is_on:
            result = old
        tl.store(out_ptr + lanes, result)

    for each in (kernel, branching):
        x = random(128)
        each[(1,)](x.clone(), out := like(x), flag)
        assert_equal(out, x if flag else torch.full_like(x, 7))


def test_a_reshaped_tile_stays_in_step_with_indices_and_masks():
    @triton.jit
    def kernel(x_ptr, index_ptr, counts_ptr):
        offsets = tl.arange(0, 32)[:, None] + tl.arange(0, 64)[None, :] * 32
        tl.store(index_ptr, tl.argmax(tl.load(x_ptr + offsets).reshape(2048), 0))
        bins = (tl.load(x_ptr + offsets) % 16).reshape(2048)
        store_tile(counts_ptr, tl.histogram(bins, 16, tl.arange(0, 2048) < 700))

    x = torch.randperm(2048).int()
    index, counts = poisoned(1, dtype=torch.int32), poisoned(16, dtype=torch.int32)
    kernel[(1,)](x, index, counts)
    flat = x.view(64, 32).T.flatten()
    assert_equal(index, flat.argmax()[None])
    assert_equal(counts, (flat[:700] % 16).bincount(minlength=16))


@triton.jit
def visit_unrolled(out_ptr, start, stop, step):
    total = 0
    for index in tl.range(start, stop, step, loop_unroll_factor=4):
        total += index * index + 1
    for index in tl.range(start, stop, 2, loop_unroll_factor=3):
        total += index * index + 1
    for index in tl.range(stop, start, -2, loop_unroll_factor=4):
        total += index * index + 1
    tl.store(out_ptr, total)


@pytest.mark.parametrize("step", [2, 3])
def test_an_unrolled_loop_of_any_length(step):
    for stop in range(-9, 30):
        visit_unrolled[(1,)](out := poisoned(1, dtype=storable(torch.int32)), 5, stop, step)
        visited = [*range(5, stop, step), *range(5, stop, 2), *range(stop, 5, -2)]
        expected = torch.tensor(sum(index * index + 1 for index in visited))
        assert out.item() == expected.to(out.dtype).item(), stop


def test_an_unrolled_loop_that_divides():
    @triton.jit
    def kernel(out_ptr, start, stop, divisor):
        total = tl.full((), 0, tl.uint32)
        for index in tl.range(start, stop, 3, loop_unroll_factor=2):
            total ^= (index - stop).to(tl.uint32) // divisor.to(tl.uint32)
        tl.store(out_ptr, total)

    for start, stop in [(2, 16), (16, 2), (2**31 - 9, -(2**31) + 9)]:
        kernel[(1,)](out := poisoned(1, dtype=torch.int64), start, stop, 7)
        quotients = [(index - stop) % 2**32 // 7 for index in range(start, stop, 3)]
        assert out.item() == functools.reduce(operator.xor, quotients, 0)


def test_a_flattened_loop_whose_inner_loop_is_empty():
    @triton.jit
    def kernel(out_ptr, rows, stop):
        total = 0
        if rows == 0:
            tl.assume(stop > 5)
        else:
            for _ in tl.range(0, rows, flatten=True):
                for index in range(5, stop):
                    total += index
        tl.store(out_ptr, total)

    for stop in (3, 5, 8):
        kernel[(1,)](out := poisoned(1, dtype=storable(torch.int32)), 4, stop)
        assert out.item() == 4 * sum(range(5, stop))


def test_a_flattened_loop_whose_inner_bound_is_stored():
    @triton.jit
    def kernel(stop_ptr, rows):
        total = 0
        for _ in tl.range(0, rows, flatten=True):
            for _ in range(tl.load(stop_ptr)):
                total += 1
            tl.debug_barrier()
            tl.store(stop_ptr, total)
            tl.debug_barrier()

    kernel[(1,)](stop := torch.tensor([3], dtype=torch.int32), 4)
    assert stop.item() == 24


def test_products_that_are_added_to_other_tiles():
    @triton.jit
    def kernel(x_ptr, y_ptr, out_ptr, steps):
        x, y = load_tile(x_ptr, (16, 16), 256), load_tile(y_ptr, (16, 16), 256)
        before, shared = tl.dot(y, x), tl.dot(y, y)
        total = tl.dot(x, x) + tl.dot(x, y, x) + (shared + shared)
        for _ in range(steps):
            total += tl.dot(x, y)
            total += before
        store_tile(out_ptr, total)

    x, y = small_integers(2, 16, 16)
    kernel[(1,)](x, y, out := like(x), 3)
    assert_equal(out, x @ x + x + 2 * y @ y + 4 * x @ y + 3 * y @ x)
