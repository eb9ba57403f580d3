"""Transposes, and loops down the columns of small tiles, with every kind of edge."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

DTYPES = torch.bool, torch.int8, torch.bfloat16, torch.float32, torch.float64
SIDES = st.sampled_from([16, 32, 64, 128])


@triton.jit(do_not_specialize=["height", "width"])
def transpose(x_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    x = tl.load(x_ptr + rows * width + columns, (rows < height) & (columns < width), 1)
    tl.store(out_ptr + columns.T * ROWS + rows.T, x.T)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@settings(max_examples=12, derandomize=True, deadline=None)
@given(SIDES, SIDES, st.sampled_from([0, 0, 5]), st.sampled_from([0, 1, 15]))
def test_transposes(dtype, rows, columns, fewer_rows, fewer_columns):
    height, width = rows - fewer_rows, columns - fewer_columns
    x = torch.randint(2 if dtype == torch.bool else 100, (height, width)).to(dtype)
    expected = torch.ones(columns, rows, dtype=dtype)
    expected[:width, :height] = x.T
    out = expected.logical_not().to(dtype)
    transpose[(1,)](x, out, height, width, rows, columns)
    assert torch.equal(out, expected)


@triton.jit(do_not_specialize=["heads", "half"])
def rotate(x_ptr, cos_ptr, out_ptr, sums_ptr, heads, half, HALF: tl.constexpr):
    head, pair = tl.arange(0, 16)[:, None], tl.arange(0, HALF)[None, :]
    offsets, mask = head * 2 * half + pair, (head < heads) & (pair < half)
    cos = tl.load(cos_ptr + pair, pair < half)
    first, second = tl.load(x_ptr + offsets, mask, 3), tl.load(x_ptr + offsets + half, mask, 5)
    if sums_ptr is not None:
        tl.store(sums_ptr + tl.arange(0, 16), tl.sum(second.to(tl.float32), 1))
    tl.store(out_ptr + offsets, first * cos - second, mask)
    tl.store(out_ptr + offsets + half, second * cos + first, mask)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 16), st.integers(9, 64), st.booleans(), st.booleans())
def test_rows_of_a_few_vectors(dtype, heads, half, in_place, adds):
    x, cos = torch.randint(-9, 9, (16, 2, half)).to(dtype), torch.randint(9, (half,)).to(dtype)
    out, sums = x if in_place else torch.full_like(x, 99), torch.full((16,), torch.nan)
    first, second = x[:heads].clone().unbind(1)
    expected, block = out.clone(), triton.next_power_of_2(half)
    expected[:heads] = torch.stack([first * cos - second, second * cos + first], 1)
    rotate[(1,)](x, cos, out, sums if adds else None, heads, half, block)
    assert torch.equal(out, expected)
    assert not adds or torch.equal(sums[:heads], second.float().sum(1) + 5 * (block - half))
