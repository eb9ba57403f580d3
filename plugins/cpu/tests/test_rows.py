"""Gathers and scatters whose rows may be contiguous, at the edges of what makes them so."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

DTYPES = torch.int8, torch.float16, torch.float32, torch.float64


@triton.jit(do_not_specialize=["step", "width"])
def move_rows(x_ptr, picked_ptr, out_ptr, step, width, MODE: tl.constexpr):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    picked = tl.load(picked_ptr + rows)
    offsets, mask = picked * 256 + columns * step, (picked >= 0) & (columns < width)
    if MODE == "scatter":
        tl.store(out_ptr + offsets, tl.load(x_ptr + rows * 64 + columns), mask)
    elif MODE == "rows":
        tl.store(out_ptr + rows * 64 + columns, tl.load(x_ptr + offsets, mask, 7))
    else:
        offsets = tl.load(picked_ptr + tl.arange(0, 16))[None, :] * 256
        columns = tl.arange(0, 64)[:, None]
        x = tl.load(x_ptr + offsets + columns * step, (offsets >= 0) & (columns < width), 7)
        tl.store(out_ptr + tl.arange(0, 16)[None, :] * 64 + columns, x)


@pytest.mark.parametrize("mode", ["rows", "columns", "scatter"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@settings(max_examples=12)
@given(step=st.integers(1, 3), width=st.integers(0, 64), order=st.permutations(range(-2, 14)))
def test_picked_rows(mode, dtype, step, width, order):
    x, picked = torch.randint(-99, 99, (16 * 256,)).to(dtype), torch.tensor(order)
    offsets = picked[:, None] * 256 + torch.arange(64) * step
    mask = (picked[:, None] >= 0) & (torch.arange(64) < width)
    out = torch.full_like(x, 111)
    expected = out.clone()
    if mode == "scatter":
        expected[offsets[mask]] = x[:1024].view(16, 64)[mask]
    else:
        expected[:1024] = torch.where(mask, x[offsets], 7).flatten()
    kernel = move_rows[(1,)](x, picked, out, step, width, mode)
    assert torch.equal(out, expected)
    assert any("each contiguous" in each["message"] for each in kernel.metadata.remarks)


@triton.jit(do_not_specialize=["start", "given"])
def unflatten(x_ptr, out_ptr, start, given, WIDTH: tl.constexpr):
    """As torch.compile's kernels do."""
    i, width = start + tl.arange(0, 256), given if WIDTH is None else WIDTH
    row, column = i // width % 50, i % width
    element = tl.load(x_ptr + 20_000 + row * 300 + column)
    tl.store(out_ptr + tl.arange(0, 256), element * 100 + tl.load(x_ptr + 20_000 + row))


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("width", [3, 16, 48, 77, 256])
@settings(max_examples=25)
@given(start=st.integers(-300, 300) | st.integers(2**31 - 300, 2**31 - 1))
def test_divided_indices(width, is_constant, start):
    x, out = torch.randint(100, (40_000,)), torch.full((256,), -1)
    unflatten[(1,)](x, out, start, width, width if is_constant else None)
    i = (start + np.arange(256)).astype(np.int32).astype(np.int64)
    column = np.fmod(i, width)
    row = np.fmod((i - column) // width, 50)
    assert torch.equal(out, x[20_000 + row * 300 + column] * 100 + x[20_000 + row])


@triton.jit(do_not_specialize=["height", "width", "stride"])
def store_corner(x_ptr, out_ptr, height, width, stride):
    rows, columns = tl.arange(0, 8)[:, None], tl.arange(0, 64)[None, :]
    inside = (rows < height) & (columns < width)
    tl.store(out_ptr + rows * stride + columns, tl.load(x_ptr + rows * 64 + columns) + 1, inside)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_row_ends_at_every_width(dtype):
    x = torch.randint(-99, 99, (8, 64)).to(dtype)
    for width in range(65):
        out, expected = torch.full((2, 8, width + 1), 111, dtype=dtype)
        store_corner[(1,)](x, out, 5, width, width + 1)
        expected[:5, :width] = x[:5, :width] + 1
        assert torch.equal(out, expected), width


@triton.jit
def pad_rows(x_ptr, picked_ptr, out_ptr, height, WIDTH: tl.constexpr, GATHERS: tl.constexpr):
    rows, columns = tl.arange(0, 16).to(tl.int64)[:, None], tl.arange(0, 16)[None, :]
    sources = tl.load(picked_ptr + rows) if GATHERS else rows
    x = tl.load(x_ptr + sources * 16 + columns, (rows < height) & (columns < WIDTH), 0)
    tl.store(out_ptr + rows * 16 + columns, x)


@pytest.mark.parametrize("gathers", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("width", [1, 4, 8, 12])
def test_masks_that_are_partly_constant(width, dtype, gathers):
    x, out = torch.randn(2, 16, 16, dtype=dtype)
    pad_rows[(1,)](x, torch.arange(16), out, 13, width, gathers)
    assert torch.equal(out, torch.nn.functional.pad(x[:13, :width], (0, 16 - width, 0, 3)))
