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


@triton.jit
def gated(a_ptr, u_ptr, v_ptr, out_ptr, depth, BLOCK_N: tl.constexpr):
    rows, columns, steps = tl.arange(0, 128)[:, None], tl.arange(0, BLOCK_N), tl.arange(0, 128)
    x, y = tl.zeros((128, BLOCK_N), tl.float32), tl.zeros((128, BLOCK_N), tl.float32)
    for start in range(0, depth, 128):
        a = tl.load(a_ptr + rows * depth + start + steps)
        right = (start + steps[:, None]) * BLOCK_N + columns
        x, y = tl.dot(a, tl.load(u_ptr + right), x), tl.dot(a, tl.load(v_ptr + right), y)
    tl.store(out_ptr + rows * BLOCK_N + columns, x * y)


@pytest.mark.parametrize("width", [16, 32])
def test_two_dots_that_both_run_on_do_with_two_stages(width):
    a, u, v = (torch.randn(shape).half() for shape in ((128, 1024), *[(1024, width)] * 2))
    out = torch.full((128, width), torch.nan)
    gated[(1,)](a, u, v, out, 1024, width, num_warps=8, num_stages=2)
    expected = (a.double() @ u.double()) * (a.double() @ v.double())
    torch.testing.assert_close(out, expected.float(), rtol=1e-3, atol=0.1)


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
