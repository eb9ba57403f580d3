"""Attention with a running softmax, which never holds a whole matrix of scores."""

import math

import torch
import triton
import triton.language as tl


@triton.jit
def attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, length, log2_scale,
    CAUSAL: tl.constexpr, HEAD: tl.constexpr, BLOCK_Q: tl.constexpr, BLOCK_KV: tl.constexpr,
):  # fmt: skip
    head_start = tl.program_id(1).to(tl.int64) * length * HEAD
    queries = tl.program_id(0) * BLOCK_Q + tl.arange(0, BLOCK_Q)
    features = tl.arange(0, HEAD)
    q_offsets = head_start + queries[:, None] * HEAD + features[None, :]
    q = tl.load(q_ptr + q_offsets, mask=queries[:, None] < length, other=0.0)

    peak = tl.full((BLOCK_Q,), -float("inf"), tl.float32)
    weight_sum = tl.zeros((BLOCK_Q,), tl.float32)
    total = tl.zeros((BLOCK_Q, HEAD), tl.float32)
    end = tl.minimum((tl.program_id(0) + 1) * BLOCK_Q, length) if CAUSAL else length
    for start in range(0, end, BLOCK_KV):
        keys = start + tl.arange(0, BLOCK_KV)
        kv_offsets = head_start + keys[:, None] * HEAD + features[None, :]
        k = tl.load(k_ptr + kv_offsets, mask=keys[:, None] < length, other=0.0)
        v = tl.load(v_ptr + kv_offsets, mask=keys[:, None] < length, other=0.0)
        visible = keys[None, :] < length
        if CAUSAL:
            visible = visible & (keys[None, :] <= queries[:, None])
        scores = tl.where(visible, tl.dot(q, tl.trans(k)) * log2_scale, -float("inf"))

        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp2(scores - new_peak[:, None])
        fade = tl.exp2(peak - new_peak)
        weight_sum = weight_sum * fade + tl.sum(weights, axis=1)
        total = tl.dot(weights.to(v.dtype), v, total * fade[:, None])
        peak = new_peak
    tl.store(out_ptr + q_offsets, total / weight_sum[:, None], mask=queries[:, None] < length)


def attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor, causal: bool
) -> None:
    batch, heads, length, head = q.shape
    attention_kernel[(triton.cdiv(length, 128), batch * heads)](
        q, k, v, out, length, math.log2(math.e) / math.sqrt(head),
        CAUSAL=causal, HEAD=head, BLOCK_Q=128, BLOCK_KV=64, num_warps=8,
    )  # fmt: skip


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for length in (256, 333):
        for causal in (False, True):
            q, k, v = (torch.randn(2, 3, length, 64, device=device).half() for _ in range(3))
            out = torch.full_like(q, torch.nan)
            attention(q, k, v, out, causal)
            expected = torch.nn.functional.scaled_dot_product_attention(
                q.double(), k.double(), v.double(), is_causal=causal
            )
            torch.testing.assert_close(out.double(), expected, rtol=2e-3, atol=2e-3)
            print(f"flash attention, length {length}, causal={causal} on {device}: matches torch")


if __name__ == "__main__":
    main()
