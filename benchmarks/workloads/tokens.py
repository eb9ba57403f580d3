"""What a model does to each token apart: its embedding, its rotation and its quantisation."""

import torch
import triton
import triton.language as tl

from workloads.case import Case, Sizes, Workload, describe, launch, randn
from workloads.norms import row_options


@triton.jit
def embedding_kernel(table_ptr, ids_ptr, out_ptr, width, BLOCK: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    row = tl.load(table_ptr + tl.load(ids_ptr + token) * width + columns, mask=mask)
    tl.store(out_ptr + token * width + columns, row, mask=mask)


def embedding(size: Sizes) -> Case:
    tokens, vocabulary, width = size(16384, 16001, 16), size(32000, 50257, 64), size(4096, 4008)
    table, ids = randn(vocabulary, width), torch.randint(vocabulary, (tokens,))
    out = randn(tokens, width)
    run = launch(embedding_kernel, (tokens,), table, ids, out, width, **row_options(width))
    return Case(
        f"{tokens} of {describe(vocabulary, width)}", run, [out], lambda: [table[ids].float()]
    )


@triton.jit
def rope_kernel(
    x_ptr, cos_ptr, sin_ptr, out_ptr, token_stride, head_stride, length, heads, half,
    BLOCK_HEADS: tl.constexpr, BLOCK_HALF: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0).to(tl.int64)
    head, pair = tl.arange(0, BLOCK_HEADS), tl.arange(0, BLOCK_HALF)
    angles = token % length * half + pair
    cos = tl.load(cos_ptr + angles, mask=pair < half, other=0.0)[None, :]
    sin = tl.load(sin_ptr + angles, mask=pair < half, other=0.0)[None, :]
    offsets = token * token_stride + head[:, None] * head_stride + pair[None, :]
    mask = (head[:, None] < heads) & (pair[None, :] < half)
    first = tl.load(x_ptr + offsets, mask=mask, other=0.0).to(tl.float32)
    second = tl.load(x_ptr + offsets + half, mask=mask, other=0.0).to(tl.float32)
    tl.store(out_ptr + offsets, first * cos - second * sin, mask=mask)
    tl.store(out_ptr + offsets + half, second * cos + first * sin, mask=mask)


def rope(size: Sizes) -> Case:
    batch, length, heads, head = 4, size(4096, 4001, 16), size(32, 28), size(128, 72)
    half = head // 2
    x, out = (randn(batch, length, heads, head) for _ in range(2))
    angles = torch.arange(length)[:, None, None] * 1e4 ** (-torch.arange(half) / half)
    cos, sin = angles.cos(), angles.sin()
    run = launch(
        rope_kernel, (batch * length,), x, cos, sin, out, heads * head, head, length, heads, half,
        BLOCK_HEADS=triton.next_power_of_2(heads), BLOCK_HALF=triton.next_power_of_2(half),
    )  # fmt: skip

    def reference() -> list[torch.Tensor]:
        first, second = x.float().chunk(2, -1)
        return [torch.cat([first * cos - second * sin, second * cos + first * sin], -1)]

    return Case(describe(*x.shape), run, [out], reference)


@triton.jit
def quantise_kernel(x_ptr, out_ptr, scale_ptr, stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(x), axis=0), 1e-10) / 127
    tl.store(scale_ptr + row, scale)
    tl.store(out_ptr + row * stride + columns, tl.floor(x / scale + 0.5).to(tl.int8), mask=mask)


def quantise(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(4096, 3420)
    x, out, scale = (
        randn(rows, width),
        torch.empty(rows, width, dtype=torch.int8),
        torch.empty(rows),
    )
    run = launch(quantise_kernel, (rows,), x, out, scale, width, width, **row_options(width))

    def reference() -> list[torch.Tensor]:
        step = x.double().abs().amax(1) / 127
        exact = x / step[:, None]
        # A tie may round either way.
        return [torch.where((out - exact).abs() < 0.5001, out, exact.round()), step]

    return Case(describe(rows, width), run, [out, scale], reference)


WORKLOADS = [
    Workload("embedding", True, embedding),
    Workload("RoPE", True, rope),
    Workload("int8 quantisation", True, quantise),
]
