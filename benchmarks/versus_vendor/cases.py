"""Each function builds our kernel in a configuration, or without one the vendor's equivalent."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
import triton
from torch.nn.attention import SDPBackend, sdpa_kernel

from common import Work
from libraries import references
from libraries.case import Case, Results, Shrink
from versus_vendor.attention_backward import key_value_gradient_kernel, query_gradient_kernel
from workloads.attention import flash_attention_kernel
from workloads.case import launch, randn
from workloads.matmuls import linear_kernel
from workloads.norms import rms_norm_kernel, softmax_kernel

Config = tuple[int, ...] | None
BATCH, HEADS = 2, 16


def _options(config: Sequence[int], *blocks: str) -> dict[str, int]:
    return dict(zip([*blocks, "num_warps", "num_stages"], config, strict=False))


def _filling(outputs: Sequence[torch.Tensor], *works: Work) -> Work:
    def run() -> Results:
        for work in works:
            work()
        return outputs

    return run


def matmul(size: Shrink, config: Config, m: int, n: int, k: int, transposed: bool) -> Case:
    m, n, k = size(m), size(n), size(k)
    a, b, c = randn(m, k), randn(n, k).T if transposed else randn(k, n), randn(m, n)

    def reference() -> Results:
        return a.float() @ b.float()

    if not config:
        return Case(lambda: torch.mm(a, b, out=c), reference, [c])
    work = launch(
        linear_kernel, (triton.cdiv(m, config[0]) * triton.cdiv(n, config[1]),), a, b, None, c,
        m, n, k, *a.stride(), *b.T.stride(), *c.stride(), HAS_BIAS=False, GROUP=8,
        **_options(config, "BLOCK_M", "BLOCK_N", "BLOCK_K"),
    )  # fmt: skip
    return Case(_filling([c], work), reference, [c])


def _cudnn(qkv: Sequence[torch.Tensor], causal: bool) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if qkv[0].is_cuda else SDPBackend.MATH):
        return F.scaled_dot_product_attention(*qkv, is_causal=causal)


def attention(size: Shrink, config: Config, length: int, head: int, causal: bool) -> Case:
    length = size(length)
    *qkv, out = (randn(BATCH, HEADS, length, head) for _ in range(4))

    def reference() -> Results:
        return references.dense_attention(qkv, causal=causal)

    if not config:
        return Case(lambda: _cudnn(qkv, causal), reference)
    work = launch(
        flash_attention_kernel, (triton.cdiv(length, config[0]), BATCH * HEADS), *qkv, out,
        *out.stride()[:3], HEADS, length, math.log2(math.e) / math.sqrt(head), CAUSAL=causal,
        HEAD=head, BLOCK_D=head, **_options(config, "BLOCK_M", "BLOCK_N"),
    )  # fmt: skip
    return Case(_filling([out], work), reference, [out])


def _forward(qkv: Sequence[torch.Tensor], causal: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """What a forward pass saves: the output, and the logarithms to base 2 of the weights' sums."""
    outs, log_sums = [], []
    for q, k, v in zip(*(each.flatten(0, 1) for each in qkv), strict=True):
        scores = references.attention_scores(q, k, causal)
        outs.append((scores.softmax(1) @ v.float()).to(v.dtype))
        log_sums.append(scores.logsumexp(1) * math.log2(math.e))
    return torch.stack(outs), torch.stack(log_sums)


def attention_backward(size: Shrink, config: Config, length: int, head: int, causal: bool) -> Case:
    length = size(length)
    *qkv, dout = (randn(BATCH, HEADS, length, head) for _ in range(4))

    def case(run: Work, *buffers: torch.Tensor) -> Case:
        return Case(
            run,
            lambda: references.dense_attention(qkv, dout, causal)[1:],
            buffers,
            tolerance=references.GRADIENT_TOLERANCE,
        )

    if not config:
        leaves = [each.detach().requires_grad_() for each in qkv]
        result = _cudnn(leaves, causal)
        return case(lambda: torch.autograd.grad(result, leaves, dout, retain_graph=True))
    out, log_sums = _forward(qkv, causal)
    dq, dk, dv, deltas = map(torch.empty_like, (*qkv, log_sums))
    grid, shared = (triton.cdiv(length, config[0]), BATCH * HEADS), (*qkv, dout, log_sums, deltas)
    options = {"CAUSAL": causal, "HEAD": head, **_options(config, "OWN", "STEP")}
    works = (
        launch(kernel, grid, *shared, *own, length, head**-0.5, **options)
        for kernel, *own in ((query_gradient_kernel, out, dq), (key_value_gradient_kernel, dk, dv))
    )
    return case(_filling([dq, dk, dv], *works), dq, dk, dv, deltas)


def _copy(x: torch.Tensor, y: torch.Tensor) -> Case:
    return Case(lambda: y.copy_(x), x.float, [y], tolerance=0)


def rms_norm(size: Shrink, config: Config, rows: int, width: int) -> Case:
    rows = size(rows)
    x, y = 3 * randn(rows, width), randn(rows, width)
    if not config:
        return _copy(x, y)
    weight = randn(width)
    work = launch(
        rms_norm_kernel, (rows,), x, weight, y, torch.empty(rows), width, width,
        references.EPSILON, BLOCK=triton.next_power_of_2(width), **_options(config),
    )  # fmt: skip
    return Case(_filling([y], work), lambda: references.rms_norm(x.float(), weight), [y])


def softmax(size: Shrink, config: Config, rows: int, width: int) -> Case:
    rows = size(rows)
    x, y = randn(rows, width), randn(rows, width)
    if not config:
        return _copy(x, y)
    work = launch(
        softmax_kernel, (rows,), x, y, width, width, width, BLOCK=triton.next_power_of_2(width),
        **_options(config),
    )  # fmt: skip
    return Case(_filling([y], work), lambda: x.float().softmax(1), [y])
