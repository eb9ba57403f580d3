"""Loops whose loads start early, over buffers that overlap in every way."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hopper import APPLIES
from programs import needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]
MOST_ROWS = 300


def list_messages(kernel):
    remarks = kernel.metadata.remarks
    return " ".join(each["message"] for each in remarks if each["topic"] == "streams")


@triton.jit
def walk_rows(
    x_ptr, y_ptr, total_ptr, x_stride, y_stride, rows, width, REDUCES: tl.constexpr,
    CLEARS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    columns, total = tl.arange(0, BLOCK), tl.zeros((BLOCK,), tl.int32)
    for row in range(rows):
        x = tl.load(x_ptr + row * x_stride + columns, columns < width, other=3)
        if CLEARS:
            tl.store(y_ptr + row * y_stride + columns, row, columns < width)
        if REDUCES:
            x += tl.max(x)
        if not CLEARS:
            tl.store(y_ptr + row * y_stride + columns, x + 1, columns < width)
        total ^= x
    tl.store(total_ptr + columns, total)


@pytest.mark.parametrize("clears", [False, True])
@pytest.mark.parametrize(
    ("block", "reduces", "message"),
    [
        (512, False, "4 iterations start"),
        (4096, False, "shared memory"),
        (4096, True, "shared memory"),
    ],
)
def test_each_load_sees_the_stores_before_it(block, reduces, clears, message):
    # Whole rows overlap, so a thread only reads what it has written itself.
    starts, strides = st.integers(MOST_ROWS, MOST_ROWS + 6), st.sampled_from([-1, 0, 1, 2])

    @settings(max_examples=40)
    @given(st.integers(0, MOST_ROWS), st.integers(1, block // 16), starts, starts, strides, strides)
    @example(MOST_ROWS, block // 16, MOST_ROWS, 0, 1, 1)
    @example(MOST_ROWS, block // 16, MOST_ROWS, MOST_ROWS, 1, 1)
    @example(MOST_ROWS, block // 16, MOST_ROWS - 200, MOST_ROWS + 100, 1, 0)
    def check(rows, sixteens, source, target, x_step, y_step):
        width = 16 * sixteens
        expected = torch.randint(-999, 999, (4 * MOST_ROWS, block), dtype=torch.int32, device="cpu")
        data, total = expected.cuda(), torch.full((block,), -1, dtype=torch.int32)
        strides = x_step * block, y_step * block
        launch(data[source], data[target], total, *strides, rows, width, reduces, clears, block)
        sums = torch.zeros_like(expected[0])
        for row in range(rows):
            x = expected[source + row * x_step].clone()
            x[width:] = 3
            x += x.max() * reduces
            expected[target + row * y_step, :width] = row if clears else x[:width] + 1
            sums ^= x
        assert torch.equal(data.cpu(), expected) and torch.equal(total.cpu(), sums)

    # The first launch decides whether the loop counts as long. Later ones take its binary.
    x, y = torch.zeros(2, block, dtype=torch.int32)
    kernel = triton.jit(walk_rows.fn)[(1,)](x, y, x, 0, 0, 99, 16, reduces, clears, block)
    assert (message in list_messages(kernel)) == APPLIES
    launch = kernel[1, 1, 1]
    check()


@triton.jit
def add_up(x_ptr, out_ptr, first, last, step):
    total = tl.zeros((1024,), tl.int32)
    for start in range(first, last, step):
        offsets = start + tl.arange(0, 1024)
        total += tl.load(x_ptr + offsets, offsets < last, other=1)
    tl.store(out_ptr + tl.arange(0, 1024), total)


def test_any_bounds_give_each_iteration_once():
    x = torch.randint(-999, 999, (1 << 19,), dtype=torch.int32)
    out = torch.empty(1024, dtype=torch.int32)
    kernel = add_up[(1,)](x, out, 0, 300_001, 1024)
    assert ("start together" in list_messages(kernel)) == APPLIES

    @settings(max_examples=100)
    @given(st.integers(0, 999), st.integers(-999, 500_000), st.sampled_from([16, 1024, 1 << 30]))
    def check(sixteens, last, step):
        kernel[1, 1, 1](x, out.fill_(-1), 16 * sixteens, last, step)
        starts = torch.tensor(range(16 * sixteens, last, step), dtype=torch.int64)
        offsets = starts[:, None] + torch.arange(1024)
        assert torch.equal(out, torch.where(offsets < last, x[offsets], 1).sum(0).int())

    check()


@triton.jit
def center_rows(x_ptr, y_ptr, rows, BLOCK: tl.constexpr):
    for row in range(tl.program_id(0) * rows, tl.program_id(0) * rows + rows):
        x = tl.load(x_ptr + row * BLOCK + tl.arange(0, BLOCK)).to(tl.float32)
        tl.store(y_ptr + row * BLOCK + tl.arange(0, BLOCK), x - tl.sum(x * x))


@pytest.mark.parametrize("block", [512, 8192])
def test_a_rows_sum_is_the_same_in_any_batch(block):
    x, results = torch.randn(66, block, dtype=torch.bfloat16), []
    for rows in (66, 3):
        # A new kernel, which has no earlier launch.
        kernel, y = triton.jit(center_rows.fn), torch.full(x.shape, torch.nan)
        messages = list_messages(kernel[(66 // rows,)](x, y, rows, block))
        assert ("iterations" in messages) == (APPLIES and rows == 66)
        results.append(y)
    assert torch.equal(*results)
    torch.testing.assert_close(y, x - x.float().square().sum(1, keepdim=True))
