"""Attention's backward pass over contiguous heads, as two kernels that need no atomics.

Both recompute the weights from each query's logarithm, to base 2, of the sum of exponentials.
"""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def query_gradient_kernel(
    q_ptr, k_ptr, v_ptr, dout_ptr, log_sum_ptr, delta_ptr, out_ptr, dq_ptr, length, scale,
    CAUSAL: tl.constexpr, HEAD: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """Also leaves `delta`, each output's product with its gradient, for the other kernel."""
    first_token = tl.program_id(1).to(tl.int64) * length
    queries, features = tl.program_id(0) * OWN + tl.arange(0, OWN), tl.arange(0, HEAD)
    own = first_token * HEAD + queries[:, None] * HEAD + features[None, :]
    inside = queries < length
    q = tl.load(q_ptr + own, mask=inside[:, None], other=0.0)
    dout = tl.load(dout_ptr + own, mask=inside[:, None], other=0.0)
    out = tl.load(out_ptr + own, mask=inside[:, None], other=0.0)
    log_sum = tl.load(log_sum_ptr + first_token + queries, mask=inside, other=0.0)
    delta = tl.sum(out.to(tl.float32) * dout.to(tl.float32), axis=1)
    tl.store(delta_ptr + first_token + queries, delta, mask=inside)

    dq = tl.zeros((OWN, HEAD), tl.float32)
    end = tl.minimum((tl.program_id(0) + 1) * OWN, length) if CAUSAL else length
    for start in range(0, end, STEP):
        keys = start + tl.arange(0, STEP)
        offsets = first_token * HEAD + keys[:, None] * HEAD + features[None, :]
        # Keys past the end are zero, and so add nothing.
        k = tl.load(k_ptr + offsets, mask=keys[:, None] < length, other=0.0)
        v = tl.load(v_ptr + offsets, mask=keys[:, None] < length, other=0.0)
        weights = tl.exp2(tl.dot(q, tl.trans(k)) * (scale * LOG2_E) - log_sum[:, None])
        if CAUSAL:
            weights = tl.where(keys[None, :] <= queries[:, None], weights, 0.0)
        dscores = weights * (tl.dot(dout, tl.trans(v)) - delta[:, None])
        dq = tl.dot(dscores.to(k.dtype), k, dq)
    tl.store(dq_ptr + own, dq * scale, mask=inside[:, None])


@triton.jit
def key_value_gradient_kernel(
    q_ptr, k_ptr, v_ptr, dout_ptr, log_sum_ptr, delta_ptr, dk_ptr, dv_ptr, length, scale,
    CAUSAL: tl.constexpr, HEAD: tl.constexpr, OWN: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    first_token = tl.program_id(1).to(tl.int64) * length
    keys, features = tl.program_id(0) * OWN + tl.arange(0, OWN), tl.arange(0, HEAD)
    own = first_token * HEAD + keys[:, None] * HEAD + features[None, :]
    k = tl.load(k_ptr + own, mask=keys[:, None] < length, other=0.0)
    v = tl.load(v_ptr + own, mask=keys[:, None] < length, other=0.0)

    dk, dv = tl.zeros((OWN, HEAD), tl.float32), tl.zeros((OWN, HEAD), tl.float32)
    begin = tl.program_id(0) * OWN if CAUSAL else 0
    for start in range(begin, length, STEP):
        queries = start + tl.arange(0, STEP)
        offsets = first_token * HEAD + queries[:, None] * HEAD + features[None, :]
        inside = queries < length
        q = tl.load(q_ptr + offsets, mask=inside[:, None], other=0.0)
        dout = tl.load(dout_ptr + offsets, mask=inside[:, None], other=0.0)
        log_sum = tl.load(log_sum_ptr + first_token + queries, mask=inside, other=0.0)
        delta = tl.load(delta_ptr + first_token + queries, mask=inside, other=0.0)
        # Scores are keys x queries here, so that none has to be transposed.
        weights = tl.exp2(tl.dot(k, tl.trans(q)) * (scale * LOG2_E) - log_sum[None, :])
        if CAUSAL:
            weights = tl.where(keys[:, None] <= queries[None, :], weights, 0.0)
        dv = tl.dot(weights.to(dout.dtype), dout, dv)
        dscores = weights * (tl.dot(v, tl.trans(dout)) - delta[None, :])
        dk = tl.dot(dscores.to(q.dtype), q, dk)
    tl.store(dk_ptr + own, dk * scale, mask=keys[:, None] < length)
    tl.store(dv_ptr + own, dv, mask=keys[:, None] < length)
