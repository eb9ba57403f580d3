"""What the schedule and the rewrites of long rows promise beyond right values."""

import pytest
import torch
import triton
import triton.language as tl

from flagtree_nvidia.options import PASSES
from programs import load_example, needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]
matmul = load_example("matmul")["matmul_kernel"].fn
attention = load_example("flash_attention")["attention"]


def multiply(a, b, **options):
    (m, k), n = a.shape, b.shape[1]
    c = torch.full((m, n), torch.nan, dtype=a.dtype)
    grid = (triton.cdiv(m, 128) * triton.cdiv(n, 128),)
    matmul[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), *c.stride(), 128, 128, 64, **options)
    return c


@triton.jit
def log_softmax(x_ptr, out_ptr, width):
    row, lanes = tl.program_id(0).to(tl.int64) * width, tl.arange(0, 1024)
    peak, total = -float("inf"), 0.0
    for start in range(0, width, 1024):
        x = tl.load(x_ptr + row + (start + lanes), start + lanes < width, other=-float("inf"))
        peak = tl.max(tl.maximum(x, peak))
    for start in range(0, width, 1024):
        x = tl.load(x_ptr + row + (start + lanes), start + lanes < width, other=-float("inf"))
        total += tl.sum(tl.exp(x - peak))
    for start in range(0, width, 1024):
        x = tl.load(x_ptr + row + (start + lanes), start + lanes < width)
        tl.store(out_ptr + row + (start + lanes), x - peak - tl.log(total), start + lanes < width)


def test_a_matmul_keeps_every_bit_of_stocks_in_any_batch():
    a, b = (torch.randn(shape, dtype=torch.bfloat16) for shape in ((4001, 1000), (1000, 2056)))
    stock = multiply(a, b, disabled_passes=PASSES)
    for rows in (1, 16, 130, 4001):
        assert torch.equal(multiply(a[-rows:], b), stock[-rows:])


def test_attention_of_one_sequence_does_not_depend_on_the_others():
    *qkv, out = (torch.randn(24, 8, 333, 128, dtype=torch.float16) for _ in range(4))
    attention(*qkv, out, False)
    alone = torch.full_like(out[:1], torch.nan)
    attention(*(each[-1:] for each in qkv), alone, False)
    assert torch.equal(alone, out[-1:])


@pytest.mark.parametrize("width", [1000, 8192, 50257])
def test_the_sum_of_a_row_does_not_depend_on_its_batch(width):
    x = torch.randn(1200, width)
    log_softmax[(len(x),)](x, out := torch.full_like(x, torch.nan), width)
    torch.testing.assert_close(out, x.log_softmax(1))
    for rows in (1, 7):
        last = x[-rows:].clone()
        log_softmax[(rows,)](last, last, width)
        assert torch.equal(last, out[-rows:])
