"""Offsets past 2^31 elements, which the kernels compute in 32 bits. Few pages are touched."""

import logging

import pytest
import torch
import triton
import triton.language as tl

from .exclusions import get_missing_dtypes

WIDTH, STRIDE, ROWS = 64, 2**29 + 16, 6
SIZE = (ROWS - 1) * STRIDE + WIDTH


@pytest.fixture
def room():
    if "int64" in get_missing_dtypes():
        pytest.skip("the chip has no 64-bit integers")
    return torch.empty(SIZE, dtype=torch.int8)


@pytest.fixture
def rows(room):
    return room.as_strided((ROWS, WIDTH), (STRIDE, 1)).copy_(torch.randint(-50, 50, (ROWS, WIDTH)))


@pytest.fixture
def warnings(caplog):
    caplog.set_level(logging.WARNING, "flagtree")
    return lambda: [each for each in caplog.messages if "32-bit offset" in each]


def test_rows(rows, warnings):
    @triton.jit
    def double(x_ptr, stride, WIDTH: tl.constexpr):
        start = tl.program_id(0) * stride
        pointers = x_ptr + start + tl.arange(0, WIDTH)
        tl.store(pointers, 2 * tl.load(pointers))

    expected = rows.clone()
    # The same kernel alternates between launches that fit in 32 bits and others.
    for count in (4, 4, ROWS, 2, ROWS):
        double[lambda _, count=count: (count,)](rows, STRIDE, WIDTH)
        expected[:count] *= 2
        assert torch.equal(rows, expected)
        assert count == ROWS or count == 2 or not warnings()
    (warning,) = warnings()
    assert f"test_large_tensors.py:{double.fn.__code__.co_firstlineno + 2}:" in warning


@triton.jit
def gather_rows(pair, indices, stride, rows, HOW: tl.constexpr, WIDTH: tl.constexpr):
    x_ptr, out_ptr = pair
    row, lanes = tl.program_id(0), tl.arange(0, WIDTH)
    if HOW == "loaded":
        x = tl.load(x_ptr + tl.load(indices + row) * stride + lanes)
    elif HOW == "converted too late":
        x = tl.load(x_ptr + (row * stride).to(tl.int64) + lanes)
    elif HOW == "tile":
        each = tl.arange(0, 8)[:, None]
        tile = tl.load(x_ptr + (each * stride + lanes[None, :]), each == row, other=0)
        x = tl.sum(tile, 0).to(tl.int8)
    elif HOW == "for":
        offsets = lanes
        for _ in range(row):
            offsets += stride
        x = tl.load(x_ptr + offsets)
    elif HOW == "while":
        start, left = 0, row
        while left > 0:
            start, left = start + stride, left - 1
        x = tl.load(x_ptr + start + lanes)
    elif HOW == "bounds":
        x = tl.zeros((WIDTH,), tl.int8)
        for start in range(row * stride, row * stride + WIDTH, 16):
            inside = (lanes >= start % stride) & (lanes < start % stride + 16)
            x += tl.load(x_ptr + start + lanes % 16, inside, other=0)
    else:
        offsets = row * stride + lanes
        x = tl.load(x_ptr + offsets, offsets < (rows - 1) * stride + WIDTH, other=99)
        row, lanes = offsets // stride, offsets % stride
    tl.store(out_ptr + row * WIDTH + lanes, x)


@pytest.mark.parametrize(
    "how", ["loaded", "converted too late", "tile", "for", "while", "bounds", "mask and quotient"]
)
def test_forms_of_offsets(rows, how):
    out, indices = torch.full((ROWS, WIDTH), 77, dtype=torch.int8), torch.arange(ROWS).int()
    gather_rows[(ROWS,)]((rows, out), indices, STRIDE, ROWS, how, WIDTH)
    assert torch.equal(out, rows)


def test_a_hash_still_wraps(rows):
    @triton.jit
    def scramble(x_ptr, out_ptr, stride, factor, WIDTH: tl.constexpr):
        row, lanes = tl.program_id(0), tl.arange(0, WIDTH)
        start = row * stride
        column = tl.abs((start + lanes) * factor % 61)
        tl.store(out_ptr + row * WIDTH + lanes, tl.load(x_ptr + start + column))

    out, factor = torch.full((ROWS, WIDTH), 77, dtype=torch.int8), 1_664_525
    scramble[(ROWS,)](rows, out, STRIDE, factor, WIDTH)
    exact = (torch.arange(ROWS)[:, None] * STRIDE + torch.arange(WIDTH)) * factor
    assert torch.equal(out, rows.gather(1, exact.int().fmod(61).abs().long()))


def test_a_kernel_with_wide_offsets_of_its_own_is_left_alone(rows, warnings):
    @triton.jit
    def copy(x_ptr, out_ptr, stride, width):
        row = tl.program_id(0)
        for start in range(0, width, 16):
            lanes = start + tl.arange(0, 16)
            x = tl.load(x_ptr + row.to(tl.int64) * stride + lanes)
            tl.store(out_ptr + row * width + lanes, x)

    kernel = copy[(ROWS,)](rows, out := torch.full((ROWS, WIDTH), 77).to(torch.int8), STRIDE, WIDTH)
    assert torch.equal(out, rows)
    assert not warnings() and not kernel.metadata.has_wide_offsets
