"""One training step of a small Llama-like layer, with Liger's kernels and with torch alone."""

import torch
from liger_kernel.transformers import functional as liger
from torch.nn import functional

_BATCH, _HEADS, _HEAD, _INNER, _VOCABULARY = 2, 4, 32, 344, 1000
_HIDDEN = _HEADS * _HEAD


def _rotate(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def train(tokens: int, is_liger: bool) -> list[torch.Tensor]:
    """The loss and the gradients."""
    torch.manual_seed(tokens)
    shapes = [(3 * _HIDDEN, _HIDDEN), (2 * _INNER, _HIDDEN), (_HIDDEN, _INNER)]
    weights = [torch.randn(shape) / 8 for shape in [*shapes, (_VOCABULARY, _HIDDEN), (_HIDDEN,)]]
    qkv, up, down, head, norm = (each.requires_grad_() for each in weights)
    x, labels = torch.randn(_BATCH, tokens, _HIDDEN), torch.randint(_VOCABULARY, (_BATCH * tokens,))
    angles = torch.rand(1, tokens, _HEAD // 2).repeat(1, 1, 2)
    cos, sin = angles.cos(), angles.sin()

    h = (
        liger.liger_rms_norm(x, norm, 1e-6)
        if is_liger
        else functional.rms_norm(x, [_HIDDEN], norm, 1e-6)
    )
    q, k, v = (h @ qkv.T).unflatten(-1, (3, _HEADS, _HEAD)).permute(2, 0, 3, 1, 4)
    q, k = (
        liger.liger_rope(q, k, cos, sin)
        if is_liger
        else (_rotate(q, cos, sin), _rotate(k, cos, sin))
    )
    x = x + functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(
        1, 2
    ).flatten(2)
    gate, value = (each.contiguous() for each in (x @ up.T).chunk(2, -1))
    x = (
        x
        + (liger.liger_swiglu(gate, value) if is_liger else functional.silu(gate) * value) @ down.T
    )
    if is_liger:
        loss = liger.liger_fused_linear_cross_entropy(x.flatten(0, 1), head, labels)
    else:
        loss = functional.cross_entropy(x.flatten(0, 1) @ head.T, labels)
    return [loss.detach(), *torch.autograd.grad(loss, weights)]
