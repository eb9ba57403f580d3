"""Misaligned rows of 16-bit elements, which `realign` moves as aligned vectors."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

from hopper import check_done
from programs import needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]
ROWS, MARGIN = 9, 32


def get_rows(room, shift, stride, width):
    return room.as_strided((ROWS, width), (stride, 1), MARGIN + shift)


@triton.jit(do_not_specialize=["source", "target", "stride", "width"])
def add_rows(x, bias, out, padded, source, target, stride, width, BLOCK: tl.constexpr):
    """The minimum is zero. Only a kernel with a reduction is realigned."""
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < width
    tile = tl.load(x + (source + row * stride + columns), inside, other=-3)
    tl.store(padded + row * BLOCK + columns, tile)
    tile += tl.load(bias + columns, inside) + tl.min(columns).to(tile.dtype)
    tl.store(out + target + row * stride + columns, tile, inside)


@pytest.mark.parametrize(
    "dtype, block, warps",
    [(torch.bfloat16, 1024, 4), (torch.float16, 4096, 4), (torch.int16, 256, 1)],
)
def test_every_start_and_length(dtype, block, warps):
    widths = st.integers(0, 18) | st.integers(block - 18, block) | st.integers(0, block)

    @settings(max_examples=150)
    @given(st.integers(0, 7), st.integers(0, 7), widths, st.integers(0, 2))
    def check(source, target, width, gap):
        stride = width + gap
        x, out = (100 * torch.randn(2, 8 * (ROWS * stride // 8 + MARGIN))).to(dtype)
        bias, padded = (100 * torch.randn(block)).to(dtype), torch.full((ROWS, block), 77).to(dtype)
        expected, rows = out.clone(), get_rows(x, source, stride, width)
        get_rows(expected, target, stride, width).copy_(rows + bias[:width])
        starts = MARGIN + source, MARGIN + target
        kernel = add_rows[(ROWS,)](
            x, bias, out, padded, *starts, stride, width, block, num_warps=warps
        )
        check_done(kernel, "realign")
        assert torch.equal(out, expected)
        assert torch.equal(padded[:, :width], rows) and (padded[:, width:] == -3).all()

    check()


@triton.jit
def rewrite_in_place(x, sums, width, BLOCK: tl.constexpr):
    """Under stock, each element stays with one thread, so this needs no barrier."""
    x += tl.program_id(0) * width
    total = tl.zeros((BLOCK,), tl.float32)
    for _ in range(3):
        for start in range(0, width, BLOCK):
            columns = start + tl.arange(0, BLOCK)
            tl.store(x + columns, tl.load(x + columns, columns < width) + 1, columns < width)
    pointers = x + tl.arange(0, BLOCK)
    for left in range(width, 0, -BLOCK):
        total += tl.load(pointers, tl.arange(0, BLOCK) < left, other=0)
        tl.store(pointers, 5, tl.arange(0, BLOCK) < left)
        pointers += BLOCK
    tl.store(sums + tl.program_id(0), tl.sum(total))


@pytest.mark.parametrize("width", [1023, 4099, 20001])
def test_accesses_to_one_element_stay_in_order(width):
    x, sums = torch.randint(-50, 50, (2000, width)).half(), torch.full((2000,), torch.nan)
    expected = (x.float() + 3).sum(1)
    check_done(rewrite_in_place[(2000,)](x, sums, width, 1024), "realign")
    assert torch.equal(sums, expected) and (x == 5).all()


@triton.jit
def sum_rows(x, sums, rows, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0) + tl.arange(0, 1)[:, None], tl.arange(0, BLOCK)[None, :]
    tile = tl.load(x + row * width + columns, (row < rows) & (columns < width), other=0)
    tl.store(sums + row, tl.sum(tl.exp(tile.to(tl.float32)), 1, keep_dims=True))


def test_a_sum_does_not_depend_on_where_its_row_starts():
    row, sums = torch.randn(4001).bfloat16(), torch.full((ROWS,), torch.nan)
    check_done(sum_rows[(ROWS,)](row.repeat(ROWS - 1), sums, ROWS - 1, 4001, 4096), "realign")
    torch.testing.assert_close(sums[0], row.float().exp().sum() + 95)
    assert (sums[:-1] == sums[0]).all() and sums[-1] == 4096
