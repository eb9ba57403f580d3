"""Inputs and plain fp32 references that several libraries' cases share."""

import itertools
from collections.abc import Callable, Sequence

import torch

from libraries.case import Results

EPSILON = 1e-6
#: Quantised operands have a scale for this many elements of a row, or for a square of weights.
SCALE_BLOCK = 128
#: Attention's backward pass subtracts a sum over the rounded output, which costs early tokens most.
GRADIENT_TOLERANCE = 6e-2


def with_gradients(
    function: Callable[..., torch.Tensor],
    inputs: Sequence[torch.Tensor],
    upstream: torch.Tensor | None = None,
) -> Results:
    """The result, and then the gradient of each input."""
    leaves = [each.detach().requires_grad_() for each in inputs]
    result = function(*leaves)
    return [result.detach(), *torch.autograd.grad(result, leaves, upstream)]


def widen(*tensors: torch.Tensor) -> list[torch.Tensor]:
    return [each.float() for each in tensors]


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * (wide.square().mean(-1, keepdim=True) + EPSILON).rsqrt()).to(x.dtype) * weight


def attention_scores(
    q: torch.Tensor, k: torch.Tensor, causal: bool, window: int = 0
) -> torch.Tensor:
    """Over tokens x features. The queries are the last of the keys' tokens."""
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    keys = torch.arange(k.shape[-2])
    age = keys[-q.shape[-2] :, None] - keys
    if causal:
        scores = scores.masked_fill(age < 0, -torch.inf)
    if window:
        scores = scores.masked_fill(age >= window, -torch.inf)
    return scores


def attend(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = True, window: int = 0
) -> torch.Tensor:
    return attention_scores(q, k, causal, window).softmax(-1) @ v.float()


def dense_attention(
    qkv: Sequence[torch.Tensor],
    upstream: torch.Tensor | None = None,
    causal: bool = True,
    window: int = 0,
) -> list[torch.Tensor]:
    """Over batch x heads x tokens x features, with gradients if there is an upstream one."""

    def forward(*inputs: torch.Tensor) -> torch.Tensor:
        return attend(*inputs, causal, window)

    def one_head(index: tuple[int, ...]) -> Results:
        inputs = [each[index].float() for each in qkv]
        if upstream is None:
            return [forward(*inputs)]
        return with_gradients(forward, inputs, upstream[index].float())

    # All heads' scores at once would take gigabytes.
    heads = map(one_head, itertools.product(*map(range, qkv[0].shape[:2])))
    return [torch.stack(parts).view(qkv[0].shape) for parts in zip(*heads, strict=True)]


def ragged_attention(
    queries: Sequence[torch.Tensor], k: torch.Tensor, v: torch.Tensor, slots: Sequence[torch.Tensor]
) -> torch.Tensor:
    """Causal, over tokens x heads x features. Each sequence has `slots` of `k` and `v`."""
    results = []
    for q, where in zip(queries, slots, strict=True):
        groups = q.unflatten(1, (k.shape[1], -1)).permute(1, 2, 0, 3)
        keys, values = (each[where].transpose(0, 1)[:, None] for each in (k, v))
        results.append(attend(groups, keys, values).permute(2, 0, 1, 3).flatten(1, 2))
    return torch.cat(results)


def starts(lengths: Sequence[int]) -> torch.Tensor:
    """Where each sequence starts, and then where the last ends."""
    return torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32)


def decode_lengths(count: int, longest: int) -> list[int]:
    """Spread evenly, in no order."""
    return [longest - (index * 37 % count) * (longest - 33) // count for index in range(count)]


def quantized(rows: int, columns: int, dtype: torch.dtype) -> torch.Tensor:
    return (32 * torch.randn(rows, columns)).clamp(-127, 127).to(dtype)


def scales(*shape: int) -> torch.Tensor:
    return (0.5 + torch.rand(shape)) / 32


def block_operands(m: int, n: int, k: int, dtype: torch.dtype) -> list[torch.Tensor]:
    """Activations, weights as N x K, and the scales of each."""
    across, deep = -(-n // SCALE_BLOCK), -(-k // SCALE_BLOCK)
    return [quantized(m, k, dtype), quantized(n, k, dtype), scales(m, deep), scales(across, deep)]


def block_product(
    a: torch.Tensor, b: torch.Tensor, a_scales: torch.Tensor, b_scales: torch.Tensor
) -> torch.Tensor:
    b_scales = b_scales.repeat_interleave(SCALE_BLOCK, 0)[: len(b)]
    a, b = (
        values.float() * factors.repeat_interleave(SCALE_BLOCK, 1)[:, : values.shape[1]]
        for values, factors in ((a, a_scales), (b, b_scales))
    )
    return a @ b.T
