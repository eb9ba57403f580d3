"""The kernels that torch.compile writes: FlexAttention, fused training steps, and its matmuls."""

import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch._inductor import list_mode_options
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from libraries import references
from libraries.case import Case, Shrink
from libraries.references import widen, with_gradients
from workloads.case import randn

WINDOW = 1024

# Otherwise a second case in one process would get a kernel for any size.
_compile = functools.partial(torch.compile, dynamic=False, fullgraph=True)


def _flex(q: torch.Tensor, window: int = 0) -> Callable[..., torch.Tensor]:
    def visible(_batch: object, _head: object, query: torch.Tensor, key: torch.Tensor) -> object:
        return (key <= query) & (query - key < window) if window else key <= query

    mask = create_block_mask(visible, None, None, q.shape[2], q.shape[2], device=q.device)
    return functools.partial(_compile(flex_attention), block_mask=mask)


def causal(size: Shrink, *shape: int) -> Case:
    qkv = [randn(*map(size, shape)) for _ in range(3)]
    attention = _flex(qkv[0])
    return Case(lambda: attention(*qkv), lambda: references.dense_attention(qkv))


def causal_training(size: Shrink, *shape: int) -> Case:
    *qkv, upstream = (randn(*map(size, shape)) for _ in range(4))
    attention = _flex(upstream)
    return Case(
        lambda: with_gradients(attention, qkv, upstream),
        lambda: references.dense_attention(qkv, upstream),
        tolerance=references.GRADIENT_TOLERANCE,
    )


def window(size: Shrink, *shape: int) -> Case:
    qkv = [randn(*map(size, shape)) for _ in range(3)]
    reach = min(WINDOW, qkv[0].shape[2] // 4)
    attention = _flex(qkv[0], reach)
    return Case(lambda: attention(*qkv), lambda: references.dense_attention(qkv, window=reach))


def _weight(rows: int, columns: int) -> torch.Tensor:
    return randn(rows, columns) / columns**0.5


def mlp(size: Shrink, *shape: int) -> Case:
    tokens, hidden, inner = map(size, shape)
    weights = _weight(inner, hidden), _weight(inner, hidden), _weight(hidden, inner)
    inputs, upstream = [randn(tokens, hidden), randn(hidden), *weights], randn(tokens, hidden)

    def block(x: torch.Tensor, scale: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
        gate, up, down = weights
        normal = references.rms_norm(x, scale)
        return x + F.linear(F.silu(F.linear(normal, gate)) * F.linear(normal, up), down)

    compiled = _compile(block)
    return Case(
        lambda: with_gradients(compiled, inputs, upstream),
        lambda: with_gradients(block, widen(*inputs), upstream.float()),
        # Each of the chain's results is rounded to bf16.
        tolerance=4e-2,
    )


def loss(size: Shrink, *shape: int) -> Case:
    tokens, vocabulary, hidden = map(size, shape)
    inputs = [randn(tokens, hidden), _weight(vocabulary, hidden)]
    targets = torch.randint(vocabulary, (tokens,))

    def head(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(F.linear(x, weight).float(), targets)

    compiled = _compile(head)
    return Case(
        lambda: with_gradients(compiled, inputs), lambda: with_gradients(head, widen(*inputs))
    )


def linear(size: Shrink, *shape: int) -> Case:
    m, n, k = map(size, shape)
    inputs = randn(m, k), _weight(n, k), randn(n)

    def layer(*inputs: torch.Tensor) -> torch.Tensor:
        return F.gelu(F.linear(*inputs))

    tuning = list_mode_options("max-autotune-no-cudagraphs")
    compiled = _compile(layer, options={**tuning, "max_autotune_gemm_backends": "TRITON"})
    return Case(lambda: compiled(*inputs), lambda: layer(*widen(*inputs)))
