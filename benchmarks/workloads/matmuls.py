"""Matrix products. Labels give M x N x K."""

import torch
import triton
import triton.language as tl

from common import load_example
from workloads.case import Case, Sizes, Workload, describe, launch, randn


def _blocks(m: int, n: int, k: int, warps: int, stages: int) -> dict[str, int]:
    return {"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k, "num_warps": warps, "num_stages": stages}


PREFILL = _blocks(128, 256, 64, warps=8, stages=3)
DECODE = _blocks(16, 32, 256, warps=4, stages=4)
SQUARE = _blocks(128, 128, 64, warps=8, stages=3)
LARGE = _blocks(256, 256, 32, warps=16, stages=3)


def _grid(m: int, n: int, blocks: dict[str, int]) -> tuple[int, int]:
    return triton.cdiv(m, blocks["BLOCK_M"]), triton.cdiv(n, blocks["BLOCK_N"])


@triton.jit
def linear_kernel(
    x_ptr, weight_ptr, bias_ptr, out_ptr, M, N, K,
    stride_xm, stride_xk, stride_wn, stride_wk, stride_om, stride_on, HAS_BIAS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, GROUP: tl.constexpr,
):  # fmt: skip
    # Programs go down a group of block rows before they go across, to share cached operands.
    per_group = GROUP * tl.cdiv(N, BLOCK_N)
    first_row = tl.program_id(0) // per_group * GROUP
    height = tl.minimum(tl.cdiv(M, BLOCK_M) - first_row, GROUP)
    within = tl.program_id(0) % per_group
    rows = (first_row + within % height) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = within // height * BLOCK_N + tl.arange(0, BLOCK_N)
    depth = tl.arange(0, BLOCK_K)

    x_ptrs = x_ptr + (rows % M)[:, None] * stride_xm + depth[None, :] * stride_xk
    weight_ptrs = weight_ptr + depth[:, None] * stride_wk + (columns % N)[None, :] * stride_wn
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(0, tl.cdiv(K, BLOCK_K)):
        x = tl.load(x_ptrs, mask=depth[None, :] < K - step * BLOCK_K, other=0.0)
        weight = tl.load(weight_ptrs, mask=depth[:, None] < K - step * BLOCK_K, other=0.0)
        total = tl.dot(x, weight, total)
        x_ptrs += BLOCK_K * stride_xk
        weight_ptrs += BLOCK_K * stride_wk
    if HAS_BIAS:
        total += tl.load(bias_ptr + columns, mask=columns < N, other=0.0).to(tl.float32)[None, :]

    out_ptrs = out_ptr + rows[:, None] * stride_om + columns[None, :] * stride_on
    mask = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(out_ptrs, total.to(out_ptr.dtype.element_ty), mask=mask)


def _linear(m: int, n: int, k: int, blocks: dict[str, int], has_bias: bool = False) -> Case:
    x, weight, bias, out = randn(m, k), randn(n, k) / k**0.5, randn(n), randn(m, n)
    block_rows, block_columns = _grid(m, n, blocks)
    run = launch(
        linear_kernel, (block_rows * block_columns,), x, weight, bias, out, m, n, k,
        *x.stride(), *weight.stride(), *out.stride(), HAS_BIAS=has_bias, GROUP=8, **blocks,
    )  # fmt: skip
    return Case(
        describe(m, n, k), run, [out], lambda: [x.float() @ weight.float().T + has_bias * bias]
    )


# Aligned shapes are those of Qwen2.5-7B.
def qkv_projection(size: Sizes) -> Case:
    # Only the number of tokens is ragged, as in most models.
    m, n, k = size(4096, 4001, 144), size(4608, 4608, 272), size(3584, 3584, 144)
    return _linear(m, n, k, PREFILL, has_bias=True)


def output_projection(size: Sizes) -> Case:
    return _linear(size(4096, 4001, 144), size(3584, 4008, 272), size(3584, 4008, 144), PREFILL)


def gate_up_projection(size: Sizes) -> Case:
    # Ragged, this and the next are the MLP of Qwen2.5-VL's vision tower.
    m, n, k = size(4096, 4001, 144), size(2 * 18944, 2 * 3420, 272), size(3584, 1280, 144)
    return _linear(m, n, k, PREFILL)


def down_projection(size: Sizes) -> Case:
    return _linear(size(4096, 4001, 144), size(3584, 1280, 272), size(18944, 3420, 144), PREFILL)


def lm_head(size: Sizes) -> Case:
    return _linear(size(1024, 1001, 144), size(152064, 50257, 272), size(3584, 1600, 144), PREFILL)


def decode_projection(size: Sizes) -> Case:
    return _linear(size(16, 13), size(3584, 3584, 64), size(18944, 18944, 528), DECODE)


@triton.jit
def masked_matmul_kernel(
    a_ptr, b_ptr, c_ptr, M, N, K,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    columns = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    batch = tl.program_id(2).to(tl.int64)
    a_ptr += batch * M * K
    b_ptr += batch * K * N
    c_ptr += batch * M * N
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        a_mask, b_mask = (rows < M) & (depth[None, :] < K), (depth[:, None] < K) & (columns < N)
        a = tl.load(a_ptr + rows * K + depth[None, :], mask=a_mask, other=0.0)
        b = tl.load(b_ptr + depth[:, None] * N + columns, mask=b_mask, other=0.0)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * N + columns, total, mask=(rows < M) & (columns < N))


def _matmul(m: int, n: int, k: int, blocks: dict[str, int], batch: int = 1) -> Case:
    a, b, c = randn(batch, m, k), randn(batch, k, n), randn(batch, m, n)
    run = launch(masked_matmul_kernel, (*_grid(m, n, blocks), batch), a, b, c, m, n, k, **blocks)
    label = describe(m, n, k) if batch == 1 else f"{batch} of {describe(m, n, k)}"
    return Case(label, run, [c], lambda: [a.float() @ b.float()])


def batched_matmul(size: Sizes) -> Case:
    m, n, k = size(1024, 1001, 144), size(1024, 1004, 144), size(512, 500, 144)
    return _matmul(m, n, k, SQUARE, batch=2 if size.small else 32)


def large_accumulator(size: Sizes) -> Case:
    m, n, k = size(2048, 2001, 272), size(2048, 2040, 272), size(1024, 1000, 80)
    return _matmul(m, n, k, LARGE)


def example_matmul(size: Sizes) -> Case:
    m, n, k = size(4096, 2001, 144), size(4096, 2003, 144), size(4096, 1999, 144)
    a, b, c = (randn(*shape, dtype=torch.float16) for shape in ((m, k), (k, n), (m, n)))
    block_rows, block_columns = _grid(m, n, SQUARE)
    # The kernel under the autotuner, in the first of its configurations.
    run = launch(
        load_example("matmul").matmul_kernel.fn, (block_rows * block_columns,), a, b, c, m, n, k,
        *a.stride(), *b.stride(), *c.stride(), **SQUARE,
    )  # fmt: skip
    return Case(describe(m, n, k), run, [c], lambda: [a.float() @ b.float()])


WORKLOADS = [
    Workload("linear, QKV with bias", True, qkv_projection),
    Workload("linear, output", True, output_projection),
    Workload("linear, gate and up", True, gate_up_projection),
    Workload("linear, down", True, down_projection),
    Workload("linear, LM head", True, lm_head),
    Workload("linear, decode", True, decode_projection),
    Workload("batched matmul", False, batched_matmul),
    Workload("matmul, 256 x 256 accumulator", False, large_accumulator),
    Workload("example matmul", False, example_matmul),
]
