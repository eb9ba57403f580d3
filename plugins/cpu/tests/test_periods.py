"""Tiles that repeat, as where torch.compile finds a channel with `%`."""

import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st


@triton.jit(do_not_specialize=["first"])
def normalise(
    x_ptr, table_ptr, out_ptr, sum_ptr, first,
    STEP: tl.constexpr, BLOCK: tl.constexpr, SHORT: tl.constexpr, LONG: tl.constexpr,
):  # fmt: skip
    own = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i = (tl.program_id(0) + first) * STEP + tl.arange(0, BLOCK)
    shift = tl.load(table_ptr + i % SHORT, i % SHORT != 1, 7.0)
    scale = tl.abs(tl.load(table_ptr + i % LONG) - shift) + i % LONG
    tl.store(out_ptr + own, (tl.load(x_ptr + own) - shift) * scale)
    tl.store(sum_ptr + own, tl.cumsum(scale) + tl.max(shift))


DIVISORS = st.sampled_from([2, 8, 32, 48, 64, 128])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from([64, 512]), st.sampled_from([0, 0, 0, 16]), DIVISORS, DIVISORS)
def test_remainders_of_a_flat_index(block, skipped, short, long):
    x, table = torch.randint(-9, 9, (4, block)).float(), torch.randint(-9, 9, (256,)).float()
    # A remainder has the sign of its dividend.
    for first in 5, -2:
        i = (torch.arange(4)[:, None] + first) * (block + skipped) + torch.arange(block)
        shift = table[128 + i.fmod(short)].where(i.fmod(short) != 1, 7)
        scale = (table[128 + i.fmod(long)] - shift).abs() + i.fmod(long)
        out, sums = torch.full((2, 4, block), torch.nan)
        normalise[(4,)](x, table[128:], out, sums, first, block + skipped, block, short, long)
        assert torch.equal(out, (x - shift) * scale)
        assert torch.equal(sums, scale.cumsum(1) + shift.amax(1, keepdim=True))


@triton.jit
def overwrite_the_table(x_ptr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    before = tl.load(x_ptr + i % 32)
    tl.store(x_ptr + i, before + 1)
    tl.store(x_ptr + 256 + i, before * tl.load(x_ptr + i % 32))


def test_a_period_is_read_in_its_place_among_the_stores():
    x = torch.randn(512)
    table = x[:32].repeat(8)
    overwrite_the_table[(1,)](x)
    assert torch.equal(x, torch.cat([table + 1, table * (table + 1)]))
