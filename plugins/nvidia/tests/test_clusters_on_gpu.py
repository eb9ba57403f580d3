"""Long rows, which `clusters` shares among several thread blocks."""

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

from hopper import APPLIES, check_done
from programs import needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]


@triton.jit(do_not_specialize=["width"])
def softmax(x, out, width, BLOCK: tl.constexpr):
    start, columns = tl.program_id(0) * width, tl.arange(0, BLOCK)
    row = tl.load(x + start + columns, columns < width, other=-float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + start + columns, weights / tl.sum(weights), columns < width)


@pytest.mark.parametrize("dtype, block", [(torch.bfloat16, 65536), (torch.float32, 32768)])
def test_a_row_of_any_length_gives_the_same_in_any_batch(dtype, block):
    edges = st.builds(
        lambda part, off: block // 8 * part + off, st.integers(1, 7), st.integers(-9, 9)
    )

    @settings(max_examples=40)
    @given(st.integers(1, 200), st.integers(1, block) | edges | st.just(block))
    def check(rows, width):
        x = torch.randn(rows, width, dtype=dtype)
        out = torch.full((rows + 1, width), torch.nan, dtype=dtype)
        check_done(softmax[(rows,)](x, out, width, block, num_warps=16), "clusters")
        torch.testing.assert_close(out[:-1], x.float().softmax(1).to(dtype), rtol=1e-2, atol=0)
        assert out[-1].isnan().all()
        last = x[-1].clone()
        softmax[(1,)](last, last, width, block, num_warps=16)
        assert torch.equal(last, out[-2])

    check()


@triton.jit
def summarize(x, out, visits, BLOCK: tl.constexpr):
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    row = program + tl.arange(0, 1)
    tile = tl.load(x + row[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :])
    peak, place = tl.max(tile, 1, return_indices=True)
    total, parity = tl.sum(tile.to(tl.int64) << 33, 1), tl.xor_sum(tile < peak[:, None])
    tl.store(out + 4 * row, peak)
    tl.store(out + 4 * row + 1, place)
    tl.store(out + 4 * row + 2, total)
    tl.store(out + 4 * program + 3, parity)
    tl.atomic_add(visits + program, 1)


@pytest.mark.parametrize("dtype, block", [(torch.int8, 131072), (torch.int32, 32768)])
def test_reductions_of_each_kind_and_one_write_for_each_program(dtype, block):
    x = torch.randint(-9999, 9999, (15, block)).to(dtype)
    out, visits = torch.full((15, 4), -1), torch.zeros(15, dtype=torch.int32)
    check_done(summarize[(5, 3)](x, out, visits, block, num_warps=16), "clusters")
    peaks = x.amax(1)
    expected = peaks, x.argmax(1), x.sum(1) << 33, (x < peaks[:, None]).sum(1) % 2
    assert torch.equal(out, torch.stack(expected, 1)) and (visits == 1).all()


@triton.jit
def cross_entropy_in_place(x, labels, losses, width, BLOCK: tl.constexpr):
    """The label's logit is loaded before the reductions, and overwritten after them."""
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    label = tl.load(labels + row)
    if label < 0:
        tl.store(losses + row, 0.0)
        return
    x += row * width
    chosen = tl.load(x + label).to(tl.float32)
    logits = tl.load(x + columns, columns < width, other=-float("inf")).to(tl.float32)
    peak = tl.max(logits)
    log_sum = peak + tl.log(tl.sum(tl.exp(logits - peak)))
    tl.store(x + columns, tl.exp(logits - log_sum) - (columns == label), columns < width)
    tl.store(losses + row, log_sum - chosen)


@pytest.mark.parametrize("width", [50257, 50258, 65536])
def test_programs_that_return_early_or_overwrite_their_row(width):
    x, losses = torch.randn(700, width, dtype=torch.float16), torch.full((700,), torch.nan)
    labels, logits = torch.randint(-width // 4, width, (700,)).clamp(min=-1), x.float()
    check_done(cross_entropy_in_place[(700,)](x, labels, losses, width, 65536), "clusters")
    expected = F.cross_entropy(logits, labels, ignore_index=-1, reduction="none")
    torch.testing.assert_close(losses, expected)
    gradient = logits.softmax(1) - (torch.arange(width) == labels[:, None]).float()
    expected = torch.where(labels[:, None] < 0, logits, gradient)
    torch.testing.assert_close(x, expected.half(), rtol=2e-3, atol=2e-7)


@triton.jit
def reverse_thrice(x, BLOCK: tl.constexpr):
    """Each element goes to another thread block, which must be neither early nor late."""
    x += tl.program_id(0) * BLOCK
    columns = tl.max_contiguous(tl.multiple_of(tl.arange(0, BLOCK) + 0, BLOCK), BLOCK)
    for _ in tl.static_range(3):
        tile = tl.load(x + columns)
        tl.store(x + (BLOCK - 1 - columns), tile + tl.sum(tile) % 7)
        tl.debug_barrier()


def test_reductions_and_barriers_order_the_whole_program():
    x = torch.randint(99, (300, 65536), dtype=torch.int32)
    expected = x.clone()
    for _ in range(3):
        expected = expected.flip(1) + (expected.sum(1, keepdim=True) % 7).int()
    check_done(reverse_thrice[(300,)](x, 65536, num_warps=16), "clusters")
    assert torch.equal(x, expected)


@triton.jit
def merge_ranges(least, most, other_least, other_most):
    if other_least < least:
        least = other_least
    return least, tl.maximum(most, other_most)


@triton.jit
def apply(x, out, KIND: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(BLOCK, 2 * BLOCK) - BLOCK
    start = tl.program_id(0) * BLOCK
    row = tl.load(x + start + columns)
    if KIND == "branch":
        if tl.program_id(0) % 2:
            row -= tl.sum(row)
        elif tl.max(row) > 0:
            row += columns
    elif KIND == "pair":
        least, most = tl.reduce((row, row), 0, merge_ranges)
        row = row * least + most
    elif KIND == "shapes":
        deep = tl.sum(row.reshape(1, 1, BLOCK), 0)
        row = (deep - tl.min(deep, 1, keep_dims=True)).reshape(BLOCK)
    elif KIND == "many":
        for _ in tl.static_range(5):
            row = tl.max(row) - row
    else:
        row = tl.cumsum(row) - tl.sum(row)
    tl.atomic_add(out + start + columns, row)


def branch(x):
    raised = x + (x.amax(1, keepdim=True) > 0) * torch.arange(x.shape[1])
    return torch.where(torch.arange(len(x))[:, None] % 2 == 1, x - x.sum(1, keepdim=True), raised)


REFERENCES = {
    "branch": branch,
    "pair": lambda x: x * x.amin(1, keepdim=True) + x.amax(1, keepdim=True),
    "shapes": lambda x: x - x.amin(1, keepdim=True),
    "many": lambda x: x.amax(1, keepdim=True) - x,
    "scan": lambda x: x.cumsum(1) - x.sum(1, keepdim=True),
}


@pytest.mark.parametrize("kind", REFERENCES)
def test_other_forms_of_kernels(kind):
    x = torch.randint(-(10**6), 10**6, (40, 65536)).double()
    x[::4] -= 10**6
    out = torch.zeros_like(x)
    kernel = apply[(40,)](x, out, kind, 65536, num_warps=32)
    check_done(kernel, "clusters", APPLIES and kind != "scan")
    assert torch.equal(out, REFERENCES[kind](x))
