"""Flash attention. Labels give batch x heads x length x head size."""

import functools
import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from common import load_example
from workloads.case import Case, Sizes, Workload, describe, launch, randn

BLOCK_M, BLOCK_N = 128, 64


@triton.jit
def flash_attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, batch_stride, head_stride, token_stride,
    heads, length, log2_scale, CAUSAL: tl.constexpr, HEAD: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_D: tl.constexpr,
):  # fmt: skip
    batch, head = tl.program_id(1) // heads, tl.program_id(1) % heads
    base = batch.to(tl.int64) * batch_stride + head.to(tl.int64) * head_stride
    queries = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    keys, features = tl.arange(0, BLOCK_N), tl.arange(0, BLOCK_D)
    q_offsets = base + queries[:, None] * token_stride + features[None, :]
    q_mask = queries[:, None] < length
    if HEAD != BLOCK_D:
        q_mask = q_mask & (features[None, :] < HEAD)
    q = tl.load(q_ptr + q_offsets, mask=q_mask, other=0.0)
    # Keys are loaded transposed.
    k_ptrs = k_ptr + base + keys[None, :] * token_stride + features[:, None]
    v_ptrs = v_ptr + base + keys[:, None] * token_stride + features[None, :]

    peak = tl.full((BLOCK_M,), -float("inf"), tl.float32)
    weight_sum = tl.zeros((BLOCK_M,), tl.float32)
    total = tl.zeros((BLOCK_M, BLOCK_D), tl.float32)
    end = length
    if CAUSAL:
        end = tl.minimum((tl.program_id(0) + 1) * BLOCK_M, length)
    for start in range(0, end, BLOCK_N):
        present = start + keys < length
        k_mask, v_mask, visible = present[None, :], present[:, None], present[None, :]
        if HEAD != BLOCK_D:
            k_mask = k_mask & (features[:, None] < HEAD)
            v_mask = v_mask & (features[None, :] < HEAD)
        if CAUSAL:
            visible = visible & (start + keys[None, :] <= queries[:, None])
        k = tl.load(k_ptrs, mask=k_mask, other=0.0)
        scores = tl.where(visible, tl.dot(q, k) * log2_scale, -float("inf"))

        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp2(scores - new_peak[:, None])
        fade = tl.exp2(peak - new_peak)
        weight_sum = weight_sum * fade + tl.sum(weights, axis=1)
        v = tl.load(v_ptrs, mask=v_mask, other=0.0)
        total = tl.dot(weights.to(v.dtype), v, total * fade[:, None])
        peak = new_peak
        k_ptrs += BLOCK_N * token_stride
        v_ptrs += BLOCK_N * token_stride
    tl.store(out_ptr + q_offsets, total / weight_sum[:, None], mask=q_mask)


def _shape(size: Sizes, head: int) -> tuple[int, int, int, int]:
    return 2, 2 if size.small else 16, size(4096, 4001, 208), head


def _reference(qkv: list[torch.Tensor], causal: bool) -> list[torch.Tensor]:
    return [F.scaled_dot_product_attention(*(each.float() for each in qkv), is_causal=causal)]


def flash_attention(size: Sizes, head: int, causal: bool) -> Case:
    batch, heads, length, _ = shape = _shape(size, head)
    # Tokens lie outside heads, as a projection leaves them.
    *qkv, out = (randn(batch, length, heads, head).transpose(1, 2) for _ in range(4))
    run = launch(
        flash_attention_kernel, (triton.cdiv(length, BLOCK_M), batch * heads), *qkv, out,
        *out.stride()[:3], heads, length, math.log2(math.e) / math.sqrt(head), CAUSAL=causal,
        HEAD=head, BLOCK_M=BLOCK_M, BLOCK_N=BLOCK_N, BLOCK_D=triton.next_power_of_2(head),
        num_warps=8, num_stages=3,
    )  # fmt: skip
    return Case(describe(*shape), run, [out], lambda: _reference(qkv, causal))


def example_attention(size: Sizes) -> Case:
    shape = _shape(size, 64)
    *qkv, out = (randn(*shape, dtype=torch.float16) for _ in range(4))
    run = functools.partial(load_example("flash_attention").attention, *qkv, out, causal=True)
    return Case(describe(*shape), run, [out], lambda: _reference(qkv, causal=True))


WORKLOADS = [
    *(
        Workload(
            f"attention, head {head}{', causal' * causal}",
            True,
            functools.partial(flash_attention, head=head, causal=causal),
        )
        for head in (64, 72, 128)
        for causal in (False, True)
    ),
    Workload("example attention", False, example_attention),
]
