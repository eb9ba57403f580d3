"""The faster paths for masked tails, scans and transposes, at the edges of their conditions."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

from flagtree.conformance.guard_pages import guarded
from flagtree.conformance.tensors import assert_equal, like

BLOCK = 1024
counts = st.integers(0, BLOCK) | st.builds(
    lambda n, near: 64 * n + near, st.integers(1, 15), st.integers(-1, 1)
)


@triton.jit(do_not_specialize=["first", "count", "start", "limit"])
def summarize(x_ptr, out_ptr, totals_ptr, first, count, start, limit, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + lanes, (lanes >= first) & (lanes < count), other=3).to(tl.int32)
    y = tl.where(start + lanes < limit, x, 5) // 2
    tl.store(totals_ptr, tl.sum(y))
    tl.store(totals_ptr + 1, tl.max(y))
    tl.store(totals_ptr + 2, tl.sum(y.to(tl.float32) * x).to(tl.int32))
    tl.store(totals_ptr + 3, tl.xor_sum(y))
    tl.store(out_ptr + lanes, y + x)


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.int64])
def test_tails_count_as_much_as_data(dtype):
    starts = st.sampled_from([0, -700, 2**31 - 300, -(2**31)])

    @settings(max_examples=150)
    @given(st.sampled_from([0, 0, 5, 900]), counts, starts, st.integers(-100, BLOCK + 100))
    def check(first, count, start, offset):
        limit = min(max(start + offset, -(2**31)), 2**31 - 1)
        data, lanes = torch.randint(0, 100, (BLOCK,), dtype=torch.int32), torch.arange(BLOCK)
        x = torch.where((lanes >= first) & (lanes < count), data, 3)
        y = torch.where((lanes + start).int() < limit, x, 5) // 2
        out, totals = like(x), like(x[:4])
        summarize[(1,)](
            guarded(data[: max(count, 1)].to(dtype)), out, totals, first, count, start, limit, BLOCK
        )
        assert_equal(out, y + x)
        parity = sum(((y >> bit).sum() & 1) << bit for bit in range(8))
        assert totals.tolist() == [y.sum(), y.max(), (y * x).sum(), parity]

    check()


@pytest.mark.parametrize("dtype", [torch.int16, torch.float32])
def test_copies_within_one_tensor(dtype):
    @triton.jit(do_not_specialize=["read", "written", "first"])
    def copy(x_ptr, out_ptr, read, written, first, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        x = tl.load(x_ptr + lanes, lanes < read, other=7)
        tl.store(out_ptr + lanes, x, (lanes >= first) & (lanes < written))

    @settings(max_examples=150)
    @given(counts, counts, st.sampled_from([0, 0, 3, 64]), st.sampled_from([0, 9, 2048]))
    def check(read, written, first, shift):
        x = torch.arange(4 * BLOCK).to(dtype)
        expected, line = x.clone(), torch.where(torch.arange(BLOCK) < read, x[:BLOCK], 7)
        expected[shift + first : shift + written] = line[first:written]
        copy[(1,)](x, x[shift:], read, written, first, BLOCK)
        assert_equal(x, expected)

    check()


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("width", [2, 16, 128])
def test_ragged_rows_touch_only_their_own_elements(dtype, width):
    @triton.jit(do_not_specialize=["top", "bottom", "left", "right", "stride"])
    def crop(x_ptr, y_ptr, tile_ptr, top, bottom, left, right, stride, WIDTH: tl.constexpr):
        row, column = tl.arange(0, 8)[:, None], tl.arange(0, WIDTH)[None, :]
        inside = (row >= top) & (row < bottom) & (column >= left) & (column < right)
        tile = tl.load(x_ptr + row * stride + column, inside, other=7)
        tl.store(y_ptr + row * stride + column, tile + 1, inside)
        tl.store(tile_ptr + row * WIDTH + column, tile)

    @settings(max_examples=100)
    @given(
        st.sampled_from([0, 0, 3]), st.integers(1, 8), st.sampled_from([0, 0, 1, 40]),
        st.integers(1, width), st.sampled_from([0, 5]), st.booleans(),
    )  # fmt: skip
    def check(top, bottom, left, right, gap, in_place):
        data = torch.randint(10, 100, (bottom, right + gap)).to(dtype)
        inside = slice(top, bottom), slice(left, right)
        expected, padded = data.clone(), torch.full((8, width), 7, dtype=dtype)
        expected[inside] += 1
        padded[inside] = data[inside]
        x, tile = guarded(data), like(padded)
        y = x if in_place else guarded(data)
        crop[(1,)](x, y, tile, top, bottom, left, right, right + gap, width)
        assert_equal(y, expected)
        assert_equal(tile, padded)

    check()


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.int32, torch.float64])
@pytest.mark.parametrize("way", ["load", "trans", "store"])
def test_transposes(dtype, way):
    @triton.jit(do_not_specialize=["rows", "columns", "first"])
    def transpose(x_ptr, out_ptr, rows, columns, first, WAY: tl.constexpr):
        down, along = tl.arange(0, 32), tl.arange(0, 64)
        if WAY == "load":
            down, along = down[None, :], along[:, None]
        else:
            down, along = down[:, None], along[None, :]
        inside = (down >= first) & (down < rows) & (along < columns)
        x, targets = (
            tl.load(x_ptr + down * 64 + along, inside, other=1),
            out_ptr + along * 32 + down,
        )
        if WAY == "trans":
            x, targets = tl.trans(x), out_ptr + tl.trans(along) * 32 + tl.trans(down)
        tl.store(targets, x, inside if WAY == "store" else None)

    @settings(max_examples=40)
    @given(st.integers(0, 32), st.integers(0, 64), st.integers(0, 3))
    def check(rows, columns, first):
        x, expected = torch.randint(2, 100, (32, 64)).to(dtype), torch.ones(64, 32, dtype=dtype)
        expected[:columns, first:rows] = x[first:rows, :columns].T
        out = torch.ones_like(expected) if way == "store" else like(expected)
        transpose[(1,)](x, out, rows, columns, first, way)
        assert_equal(out, expected)

    check()


@triton.jit
def compose(factor_a, term_a, factor_b, term_b):
    return factor_a * factor_b, term_a * factor_b + term_b


@pytest.mark.parametrize("size", [2, 8, 256])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_whose_order_matters(size, reverse):
    @triton.jit
    def kernel(pairs_ptr, out_ptr, SIZE: tl.constexpr, REVERSE: tl.constexpr):
        lanes = tl.arange(0, SIZE)
        pair = tl.load(pairs_ptr + lanes), tl.load(pairs_ptr + SIZE + lanes)
        tl.store(out_ptr + lanes, tl.associative_scan(pair, 0, compose, REVERSE)[1])

    pairs, state = 2 * torch.randint(-9, 9, (2, size)) + 1, 0
    expected = like(pairs[0])
    for index in reversed(range(size)) if reverse else range(size):
        expected[index] = state = state * pairs[0, index] + pairs[1, index]
    kernel[(1,)](pairs, out := like(expected), size, reverse)
    assert_equal(out, expected)


@pytest.mark.parametrize("count", [1, 200, BLOCK])
def test_a_shortened_line_is_whole_to_every_reader(count):
    @triton.jit
    def kernel(x_ptr, out_ptr, count, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        x = tl.exp2(tl.load(x_ptr + lanes, lanes < count, other=-float("inf"))) + 1
        carried = x
        for _ in range(count % 3):
            carried += x
        tl.store(out_ptr + lanes, carried)
        tl.store(out_ptr + BLOCK + lanes, tl.gather(x, BLOCK - 1 - lanes, 0))
        pairs = tl.cumsum(x[None, :] * tl.arange(1, 3)[:, None], 1)
        tl.store(out_ptr + 2 * BLOCK + lanes, tl.sum(pairs, 0))

    exponents = torch.randint(0, 4, (count,)).float()
    x = torch.cat([exponents.exp2(), torch.zeros(BLOCK - count)]) + 1
    expected = torch.stack([x * (1 + count % 3), x.flip(0), 3 * x.cumsum(0)])
    kernel[(1,)](guarded(exponents), out := like(expected), count, BLOCK)
    assert_equal(out, expected)


def test_the_next_programs_address_may_be_nonsense():
    """Prefetching computes it, which for the last program divides by zero."""

    @triton.jit
    def kernel(x_ptr, out_ptr):
        square = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        source = 6 // (tl.num_programs(0) - tl.program_id(0))
        tl.store(out_ptr + tl.program_id(0) * 256 + square, tl.load(x_ptr + source * 256 + square))

    x = guarded(torch.randn(7, 256))
    kernel[(3,)](x, out := like(x[:3]))
    assert_equal(out, x[[2, 3, 6]])


@triton.jit
def to_bf16(x_ptr, out_ptr, MASK: tl.constexpr, OFFSET: tl.constexpr):
    i = tl.arange(0, 2048)
    x = tl.load(x_ptr + i)
    tl.store(out_ptr + i, (x if MASK is None else (x & MASK) - OFFSET).to(tl.bfloat16))


@pytest.mark.parametrize(
    ("dtype", "mask", "offset"),
    [
        *((dtype, None, 0) for dtype in (torch.int8, torch.uint8, torch.int16)),
        *((torch.int32, mask, offset) for mask in (15, 511, -2) for offset in (0, 8, 255, 300)),
    ],
)
def test_only_small_integers_become_bf16_without_rounding(dtype, mask, offset):
    x, out = torch.arange(-1024, 1024).to(dtype), torch.full((2048,), torch.nan).bfloat16()
    to_bf16[(1,)](x, out, mask, offset)
    assert torch.equal(out, (x if mask is None else (x & mask) - offset).bfloat16())
