"""Every dtype: operators, conversions, and the rules for rounding and NaN."""

import itertools
import operator

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from .tensors import (
    FLOATS,
    FP8,
    SIGNED,
    UNSIGNED,
    assert_close,
    assert_equal,
    is_missing,
    like,
    name,
    poisoned,
    random,
    storable_like,
)


@triton.jit
def operators(x_ptr, y_ptr, out_ptr, SIZE: tl.constexpr):
    offsets = tl.arange(0, SIZE)
    x, y = tl.load(x_ptr + offsets), tl.load(y_ptr + offsets)
    results = (x + y, x - y, x * y, tl.minimum(x, y), tl.maximum(x, y), x < y, x == y, x != y)
    if x.dtype.is_int():
        results = results + (x // y, x % y, x & y, x | y, x ^ y, x << (y & 7), x >> (y & 7))  # noqa: RUF005
    for i in tl.static_range(len(results)):
        tl.store(out_ptr + i * SIZE + offsets, results[i])


COMPARISONS = [operator.lt, operator.eq, operator.ne]


@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED, ids=name)
def test_integer_operators(dtype):
    info, generator = np.iinfo(name(dtype)), np.random.default_rng(0)
    x, y = generator.integers(info.min + 1, info.max, (2, 128), name(dtype), endpoint=True)
    y[:64] = y[:64] % 13 + 1
    y[y == 0], y[0] = 3, x[0]
    remainder = np.fmod(x, y)
    expected = [x + y, x - y, x * y, np.minimum(x, y), np.maximum(x, y)]
    expected += [compare(x, y) for compare in COMPARISONS]
    expected += [(x - remainder) // y, remainder, x & y, x | y, x ^ y, x << (y & 7), x >> (y & 7)]
    out = poisoned(len(expected), 128, dtype=dtype)
    operators[(1,)](torch.tensor(x), torch.tensor(y), out, 128)
    np.testing.assert_array_equal(out.cpu().numpy(), np.stack(expected))


@pytest.mark.parametrize("dtype", FLOATS, ids=name)
def test_float_operators(dtype):
    x, y = random(128, dtype=dtype), random(128, dtype=dtype)
    special = torch.tensor(
        [torch.nan, torch.inf, -torch.inf, 0.0, torch.finfo(dtype).max], dtype=dtype
    )
    x[:25], y[:25] = torch.cartesian_prod(special, special).T
    expected = [x + y, x - y, x * y, torch.fmin(x, y), torch.fmax(x, y)]
    expected = torch.stack(expected + [compare(x, y).to(dtype) for compare in COMPARISONS])
    out = like(expected).fill_(7)
    operators[(1,)](x, y, out, 128)
    assert_equal(out, expected)


@triton.jit
def convert(x_ptr, out_ptr, size, ROUNDING: tl.constexpr = None):
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.load(x_ptr + offsets, offsets < size)
    tl.store(out_ptr + offsets, x.to(out_ptr.dtype.element_ty, ROUNDING), offsets < size)


def converted(x, dtype, rounding=None):
    out = poisoned(len(x), dtype=dtype)
    convert[(triton.cdiv(len(x), 256),)](x, out, len(x), rounding)
    return out


SOURCES = [torch.bool, *SIGNED, *UNSIGNED, *FLOATS]


@pytest.mark.parametrize("source", SOURCES, ids=name)
def test_conversions(source):
    x = random(100, dtype=source)
    for target in [torch.int8, torch.int64, torch.uint8, torch.uint32, torch.uint64, *FLOATS[:-1]]:
        if is_missing(target):
            continue
        if source.is_floating_point:
            x = 20 * random(100, dtype=source)
            x = x if target.is_signed else x.abs()
        assert_equal(converted(x, target), x.cpu().to(target))


def test_conversions_to_float64():
    for source in SOURCES:
        x = random(100, dtype=source)
        assert_equal(converted(x, torch.float64), x.cpu().double())


def every_value(dtype):
    bits = {1: torch.uint8, 2: torch.int16}[dtype.itemsize]
    return torch.arange(256**dtype.itemsize).to(bits).view(dtype)


@pytest.mark.parametrize("dtype", [*FP8, torch.float16, torch.bfloat16], ids=name)
def test_narrow_floats_round_to_nearest_even(dtype):
    exact = converted(every_value(dtype), torch.float32)
    assert_equal(exact, every_value(dtype).float())
    finite = exact[exact.isfinite()].sort().values
    ties = finite[:-1] / 2 + finite[1:] / 2
    x = torch.cat(
        [exact[~exact.isinf()], ties, ties.nextafter(finite[1:]), ties.nextafter(finite[:-1])]
    )
    assert_equal(converted(x, dtype), x.to(dtype))


@pytest.mark.parametrize("dtype", FP8, ids=name)
def test_fp8_saturates(dtype):
    largest = torch.finfo(dtype).max
    x = torch.tensor([1.2 * largest, 1e30, -1e30, torch.inf, -torch.inf], dtype=torch.float32)
    assert_equal(converted(x, dtype).float(), x.clamp(-largest, largest))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name)
def test_rounding_toward_zero(dtype):
    scales = 10.0 ** torch.linspace(-9, 6, 1000, dtype=torch.float32)
    x = random(1000, dtype=torch.float32) * scales
    nearest = x.to(dtype)
    expected = torch.where(
        nearest.float().abs() > x.abs(), nearest.nextafter(torch.zeros_like(nearest)), nearest
    )
    assert_equal(converted(x, dtype, "rtz"), expected)


def test_floats_out_of_range_saturate_as_integers():
    x = torch.tensor([3e9, -3e9, torch.inf, torch.nan, -1.9, 2147483520.0], dtype=torch.float32)
    assert converted(x, torch.int32).tolist() == [2**31 - 1, -(2**31), 2**31 - 1, 0, -1, 2147483520]


def test_nan_propagation():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        offsets = tl.arange(0, 4)
        x = tl.load(x_ptr + offsets)
        tl.store(out_ptr + offsets, tl.maximum(x, 0.0, propagate_nan=tl.PropagateNan.ALL))
        tl.store(out_ptr + 4 + offsets, tl.clamp(x, -1.0, 2.0, propagate_nan=tl.PropagateNan.ALL))
        tl.store(out_ptr + 8 + offsets, tl.clamp(x, -1.0, 2.0))

    x, out = torch.tensor([torch.nan, -5, 0.5, 5]), torch.full((3, 4), 9.0)
    kernel[(1,)](x, out)
    assert_equal(out, torch.stack([x.relu(), x.clamp(-1, 2), x.nan_to_num(-1).clamp(-1, 2)]))


def test_masked_lanes_may_divide_by_zero():
    @triton.jit
    def kernel(x_ptr, y_ptr, out_ptr, size):
        offsets = tl.arange(0, 16)
        x = tl.load(x_ptr + offsets, offsets < size, other=-(2**31))
        y = tl.load(y_ptr + offsets, offsets < size, other=-(offsets % 2))
        tl.store(out_ptr + offsets, x // y + x % y, offsets < size)

    x, y = random(5, dtype=torch.int32, low=0), random(5, dtype=torch.int32, low=1)
    kernel[(1,)](x, y, out := storable_like(x), 5)
    assert_equal(out, x // y + x % y)


@pytest.mark.parametrize("dtype", [torch.uint32, torch.uint64], ids=name)
def test_high_half_of_a_product(dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr):
        offsets = tl.arange(0, 32)
        tl.store(
            out_ptr + offsets, tl.umulhi(tl.load(x_ptr + offsets), tl.load(x_ptr + 32 + offsets))
        )

    x = np.random.default_rng(0).integers(0, np.iinfo(name(dtype)).max, 64, name(dtype))
    kernel[(1,)](torch.tensor(x), out := poisoned(32, dtype=dtype))
    pairs = zip(x[:32].tolist(), x[32:].tolist(), strict=True)
    assert out.tolist() == [a * b >> 8 * dtype.itemsize for a, b in pairs]


def test_scalar_arguments_and_tuples():
    @triton.jit
    def kernel(outputs, flag, numbers, half: tl.float16):
        tl.store(outputs[0], flag)
        tl.store(outputs[0] + 1, numbers[0] + numbers[1][0] + numbers[1][1])
        tl.store(outputs[1], half)

    whole, real = poisoned(2, dtype=torch.int64), poisoned(1)
    kernel[(1,)]((whole, real), True, (-7, (2**40, 1)), 0.1)
    assert whole.tolist() == [1, 2**40 - 6] and real.tolist() == [float(np.float16(0.1))]


def test_a_float64_argument():
    @triton.jit
    def kernel(out_ptr, number: tl.float64):
        tl.store(out_ptr, number)

    kernel[(1,)](out := poisoned(1, dtype=torch.float64), 0.1)
    assert out.tolist() == [0.1]


def test_random_numbers():
    @triton.jit
    def kernel(out_ptr, seed):
        offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(out_ptr + offsets, tl.rand(seed, offsets))
        tl.store(out_ptr + 65536 + offsets, tl.randn(seed + 1, offsets))
        tl.store(out_ptr + 131072, tl.randint(0, tl.program_id(1)).to(tl.uint32) >> 8)

    kernel[(64,)](out := poisoned(131073), 42)
    uniform, normal = out[:-1].view(2, -1).sort().values
    steps = torch.linspace(0, 1, 65536)
    assert_close(uniform, steps, 0.01)
    assert_close(torch.special.ndtr(normal), steps, 0.01)
    # The first word of Philox 4x32-10 for a zero key and counter, as its authors publish it.
    assert out[-1] == 0x6627E8D5 >> 8


@pytest.mark.parametrize("grid", list(itertools.permutations((1, 3, 5))), ids=str)
def test_every_program_runs_once(grid):
    @triton.jit
    def kernel(out_ptr):
        place = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
        place = place * tl.num_programs(0) + tl.program_id(0)
        tl.atomic_add(out_ptr + place, place + tl.num_programs(2))

    kernel[grid](out := torch.zeros(15, dtype=torch.int32))
    assert_equal(out, torch.arange(15) + grid[2])


@pytest.mark.parametrize("kind", ["float8e4b15", "float8e4b8", "float8e5b16"])
def test_other_fp8_kinds(kind):
    @triton.jit
    def kernel(bits_ptr, wide_ptr, back_ptr, KIND: tl.constexpr):
        offsets = tl.arange(0, 256)
        wide = tl.load(bits_ptr + offsets).to(KIND, bitcast=True).to(tl.float32)
        tl.store(wide_ptr + offsets, wide)
        tl.store(back_ptr + offsets, (wide * 1.01).to(KIND).to(tl.uint8, bitcast=True))

    bits = torch.arange(256).to(torch.uint8)
    if kind == "float8e4b15":
        # It has 8 more bias than e4m3, and saturates where that does.
        bits = torch.where(bits % 128 == 127, 0, bits)
        expected = bits.view(torch.float8_e4m3fn).float() / 256
    else:
        formats = {"float8e4b8": torch.float8_e4m3fnuz, "float8e5b16": torch.float8_e5m2fnuz}
        expected = bits.view(formats[kind]).float()
    kernel[(1,)](bits, wide := torch.full_like(expected, 7), back := like(bits), getattr(tl, kind))
    assert_equal(wide, expected)
    assert_equal(back, bits)


@pytest.mark.parametrize("number", [3, -2, 2**32 + 3, -(2**32) + 3, 2**31])
def test_comparing_words_with_a_wider_number(number):
    @triton.jit
    def kernel(number_ptr, out_ptr):
        offsets = tl.arange(0, 16)
        x, y = offsets - 8, tl.load(number_ptr)
        tl.store(out_ptr + offsets, (x == y) * 1 + (x < y) * 2 + (y <= x) * 4 + (y != x) * 8)

    x = torch.arange(16) - 8
    kernel[(1,)](torch.tensor([number]), out := storable_like(x))
    assert_equal(out, (x == number) * 1 + (x < number) * 2 + (number <= x) * 4 + (number != x) * 8)
