"""Branches, loops, early returns and calls, with tiles passing through them."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import assert_equal, poisoned, random, storable, storable_like


def test_return_inside_nested_branches():
    @triton.jit
    def kernel(out_ptr):
        program = tl.program_id(0)
        row = out_ptr + program * 8 + tl.arange(0, 8)
        tl.store(row, 1)
        if program > 1:
            if program % 2 == 0:
                return
            tl.store(row, 2)
            if program == 5:
                return
        elif program == 0:
            return
        tl.store(row, 3)

    kernel[(7,)](out := poisoned(7, 8))
    assert_equal(out, torch.tensor([1, 3, 1, 3, 1, 2, 1])[:, None].expand(7, 8))


@triton.jit
def sign_or_double(x, selector):
    if selector < 0:
        return -x, selector
    if selector == 0:
        return x * 0, selector
    return x * 2, selector + 1


@triton.jit(noinline=True)
def store_scaled(pointer, value):
    if value > 1:
        return value
    tl.store(pointer, value * 10 + tl.program_id(0))
    return 0


def test_calls_that_return_early():
    @triton.jit
    def kernel(x_ptr, out_ptr, extra_ptr):
        offsets = tl.arange(0, 16)
        x, number = sign_or_double(tl.load(x_ptr + offsets), tl.program_id(0) - 1)
        number = store_scaled(extra_ptr + tl.program_id(0), number)
        tl.store(out_ptr + tl.program_id(0) * 16 + offsets, x + number)

    x, out, extra = random(16), poisoned(3, 16), poisoned(3)
    kernel[(3,)](x, out, extra)
    assert_equal(out, torch.stack([-x, 0 * x, 2 * x + 2]))
    assert_equal(extra, torch.tensor([-10, 1, torch.nan]))


@pytest.mark.parametrize(
    "bounds", [(0, 5, 1), (3, 3, 1), (9, -2, -3), (2**40, 2**40 + 7, 2)], ids=str
)
def test_carried_tiles_that_depend_on_each_other(bounds):
    @triton.jit
    def kernel(x_ptr, out_ptr, start, stop, step: tl.constexpr):
        offsets = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        a = tl.load(x_ptr + offsets)
        b = a + 1
        for i in range(start, stop, step):
            a, b = b, tl.trans(a) + b + (i % 4).to(tl.int32)
        tl.store(out_ptr + offsets, a - 2 * b)

    a = random(16, 16, dtype=torch.int32)
    b = a + 1
    kernel[(1,)](a, out := storable_like(a), *bounds)
    for i in range(*bounds):
        a, b = b, a.T + b + (i % 4 if i >= 0 else -(-i % 4))
    assert_equal(out, a - 2 * b)


def test_while_loops_and_branches_on_data():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        offsets = tl.arange(0, 32)
        x = tl.load(x_ptr + offsets)
        steps = tl.zeros_like(x)
        while tl.max(x) > 1:
            steps += (x > 1).to(tl.int32)
            if tl.sum(x % 2) > 0:
                x = tl.where(x == 1, 1, tl.where(x % 2 == 0, x // 2, 3 * x + 1))
            else:
                x = x // 2
        tl.store(out_ptr + offsets, steps)

    def collatz_steps(n):
        return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)

    x = 2 * random(32, dtype=torch.int32, low=1)
    kernel[(1,)](x, out := storable_like(x))
    assert out.tolist() == list(map(collatz_steps, x.tolist()))


def test_nested_loops_advance_pointers_and_masks():
    @triton.jit
    def kernel(x_ptr, out_ptr, size):
        offsets = tl.arange(0, 8)
        pointers, inside = x_ptr + offsets, offsets < size
        total = tl.zeros((8,), tl.int32)
        for i in range(4):
            for _ in range(i):
                total += tl.load(pointers, inside, other=1000)
                pointers += 8
                offsets += 8
                inside = offsets < size
        tl.store(out_ptr + tl.arange(0, 8), total + offsets)

    x = random(37, dtype=torch.int32)
    kernel[(1,)](x, out := poisoned(8, dtype=storable(torch.int32)), 37)
    assert_equal(
        out, torch.cat([x, torch.full((11,), 1000)]).view(6, 8).sum(0) + torch.arange(48, 56)
    )


@triton.jit
def checked_ratio(x, y):
    if y == 0:
        return x, 0
    return x // y, 1


def test_map_elementwise():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        offsets = tl.arange(0, 64)
        x = tl.load(x_ptr + offsets)
        ratio, valid = tl.map_elementwise(checked_ratio, x, offsets % 4)
        tl.store(out_ptr + offsets, ratio * 2 + valid)

    x, divisors = random(64, dtype=torch.int32, low=0), torch.arange(64) % 4
    kernel[(1,)](x, out := storable_like(x))
    assert_equal(out, x // divisors.clamp(min=1) * 2 + (divisors > 0))


def test_a_long_unrolled_loop():
    @triton.jit
    def kernel(x_ptr, out_ptr, stride, size):
        offsets = tl.arange(0, 32)
        pointers, total = x_ptr + offsets, tl.zeros((32,), tl.int32)
        for _ in tl.static_range(300):
            total = total * 3 + tl.load(pointers, offsets < size, other=0)
            pointers += stride
            offsets += stride
        tl.store(out_ptr + tl.arange(0, 32), total)

    x, expected = random(300, 32, dtype=torch.int32), 0
    kernel[(1,)](x, out := poisoned(32, dtype=torch.int32), 32, x.numel() - 7)
    x[-1, -7:] = 0
    for row in x:
        expected = expected * 3 + row
    assert_equal(out, expected)
