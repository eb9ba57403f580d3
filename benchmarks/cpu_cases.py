"""Memory-bound kernels beside the torch code that they replace. Both allocate their results."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
import triton

from common import load_example
from workloads import activations, indexing, losses, norms, reductions, tokens

Tensor = torch.Tensor
EPSILON, HEADS, DROPPED = 1e-6, 16, 0.25


@dataclass(frozen=True)
class Pair:
    ours: Callable[..., object]
    theirs: Callable[..., object]
    inputs: tuple[Tensor, ...]
    #: For what `theirs` cannot be compared with.
    expected: Callable[..., object] | None = None


def _by_rows(kernel: triton.JITFunction, x: Tensor, *arguments: object) -> None:
    kernel[(len(x),)](*arguments, BLOCK=triton.next_power_of_2(x.shape[1]))


def _per_row(x: Tensor) -> Tensor:
    return torch.empty(len(x))


def softmax(x: Tensor) -> Pair:
    def ours(x: Tensor) -> Tensor:
        _by_rows(norms.softmax_kernel, x, x, y := torch.empty_like(x), *3 * [x.shape[1]])
        return y

    return Pair(ours, lambda x: x.softmax(1), (x,))


def rms_norm(x: Tensor) -> Pair:
    def ours(x: Tensor, weight: Tensor) -> Tensor:
        y, width = torch.empty_like(x), len(weight)
        _by_rows(norms.rms_norm_kernel, x, x, weight, y, _per_row(x), width, width, EPSILON)
        return y

    return Pair(ours, lambda x, w: F.rms_norm(x, w.shape, w, EPSILON), (x, torch.randn_like(x[0])))


def layer_norm(x: Tensor) -> Pair:
    def ours(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        y, width, moments = torch.empty_like(x), len(weight), (_per_row(x), _per_row(x))
        _by_rows(norms.layer_norm_kernel, x, x, weight, bias, y, *moments, width, width, EPSILON)
        return y

    return Pair(
        ours, lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPSILON), (x, *torch.randn_like(x[:2]))
    )


def _go_backward(
    kernel: triton.JITFunction, sums: int, x: Tensor, *inputs: Tensor
) -> tuple[Tensor, ...]:
    (rows, width), share = x.shape, norms.ROWS_PER_PROGRAM
    dx, partial = torch.empty_like(x), torch.empty(sums, triton.cdiv(rows, share), width)
    kernel[(partial.shape[1],)](
        *inputs, dx, *partial, width, rows, width, share, triton.next_power_of_2(width)
    )
    return dx, *partial.sum(1).to(x.dtype)


def rms_norm_backward(x: Tensor) -> Pair:
    def theirs(dy: Tensor, x: Tensor, weight: Tensor, rstd: Tensor) -> tuple[Tensor, ...]:
        normal, scaled = x * rstd[:, None], dy * weight.to(rstd.dtype)
        dx = rstd[:, None] * (scaled - normal * (scaled * normal).mean(1, True))
        return dx.to(x.dtype), (dy * normal).sum(0).to(x.dtype)

    inputs = torch.randn_like(x), x, torch.randn_like(x[0]), x.float().square().mean(1).rsqrt()
    return Pair(
        lambda *given: _go_backward(norms.rms_norm_backward_kernel, 1, x, *given), theirs, inputs
    )


def layer_norm_backward(x: Tensor) -> Pair:
    def theirs(dy: Tensor, x: Tensor, w: Tensor, mean: Tensor, rstd: Tensor) -> tuple[Tensor, ...]:
        moments = mean.to(x.dtype)[:, None], rstd.to(x.dtype)[:, None]
        return torch.ops.aten.native_layer_norm_backward(dy, x, w.shape, *moments, w, w, [True] * 3)

    moments = x.float().mean(1), x.float().var(1, correction=0).rsqrt()
    inputs = torch.randn_like(x), x, torch.randn_like(x[0]), *moments
    return Pair(
        lambda *given: _go_backward(norms.layer_norm_backward_kernel, 2, x, *given), theirs, inputs
    )


def _gated(kernel: triton.JITFunction, activate: Callable[[Tensor], Tensor], x: Tensor) -> Pair:
    def ours(gate: Tensor, up: Tensor) -> Tensor:
        _by_rows(kernel, gate, gate, up, out := torch.empty_like(up), *2 * [up.shape[1]])
        return out

    return Pair(ours, lambda gate, up: activate(gate) * up, (x, torch.randn_like(x)))


def swiglu(x: Tensor) -> Pair:
    return _gated(activations.swiglu_kernel, F.silu, x)


def geglu(x: Tensor) -> Pair:
    return _gated(activations.geglu_kernel, lambda gate: F.gelu(gate, approximate="tanh"), x)


def rope(x: Tensor) -> Pair:
    def ours(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        tokens.rope_kernel[(len(x),)](
            x, cos, sin, out := torch.empty_like(x), *x.stride()[:2], len(x), HEADS, half,
            HEADS, triton.next_power_of_2(half),
        )  # fmt: skip
        return out

    def theirs(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

    half = x.shape[1] // HEADS // 2
    angles = torch.randn(len(x), 1, half, dtype=x.dtype)
    return Pair(
        ours, theirs, (x.new_empty(len(x), HEADS, 2 * half).normal_(), angles.cos(), angles.sin())
    )


def cross_entropy(x: Tensor) -> Pair:
    def ours(logits: Tensor, labels: Tensor) -> Tensor:
        loss, sizes = _per_row(logits), 2 * [logits.shape[1]]
        losses.cross_entropy_kernel[(len(labels),)](
            logits, labels, loss, _per_row(logits), *sizes, losses.IGNORED, **losses.OPTIONS
        )
        return loss

    logits = x[: len(x) // 16 * 16].view(-1, 16 * x.shape[1])
    labels = torch.randint(logits.shape[1], (len(logits),))
    return Pair(ours, lambda *given: F.cross_entropy(*given, reduction="none"), (logits, labels))


def dropout(x: Tensor) -> Pair:
    def ours(x: Tensor) -> Tensor:
        out = torch.empty_like(x)
        activations.launch_flat(activations.dropout_kernel, x.numel(), x, out, DROPPED, 7)()
        return out

    def expected(x: Tensor) -> Tensor:
        keep = load_example("dropout").reference_uniform(7, x.numel()) >= DROPPED
        return keep.view_as(x) * x / (1 - DROPPED)

    return Pair(ours, lambda x: F.dropout(x, DROPPED), (x,), expected)


def embedding(x: Tensor) -> Pair:
    def ours(ids: Tensor, table: Tensor) -> Tensor:
        _by_rows(tokens.embedding_kernel, x, table, ids, out := torch.empty_like(x), x.shape[1])
        return out

    return Pair(ours, F.embedding, (torch.randint(len(x), (len(x),)), x))


def transpose(x: Tensor) -> Pair:
    def ours(x: Tensor) -> Tensor:
        grid = tuple(triton.cdiv(size, 64) for size in x.shape)
        indexing.transpose_kernel[grid](x, out := x.new_empty(x.T.shape), *x.shape, 64, 64)
        return out

    return Pair(ours, lambda x: x.T.contiguous(), (x,))


def cumsum(x: Tensor) -> Pair:
    def ours(x: Tensor) -> Tensor:
        _by_rows(reductions.cumsum_kernel, x, x, out := torch.empty_like(x), x.shape[1])
        return out

    return Pair(ours, lambda x: x.cumsum(1), (x,))


PAIRS = {
    "softmax": softmax, "RMSNorm": rms_norm, "RMSNorm backward": rms_norm_backward,
    "LayerNorm": layer_norm, "LayerNorm backward": layer_norm_backward, "SwiGLU": swiglu,
    "GeGLU": geglu, "RoPE": rope, "cross entropy": cross_entropy, "dropout": dropout,
    "embedding": embedding, "transpose": transpose, "cumsum": cumsum,
}  # fmt: skip
