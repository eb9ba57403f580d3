"""Liger-Kernel's autograd functions, forward and backward."""

import torch
import torch.nn.functional as F
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.rope import LigerRopeFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction

from libraries import references
from libraries.case import Case, Results, Shrink
from libraries.references import widen, with_gradients
from workloads.case import randn


def rms_norm(size: Shrink, rows: int, width: int) -> Case:
    x, weight, upstream = 3 * randn(size(rows), width), randn(width), randn(size(rows), width)

    def forward(*inputs: torch.Tensor) -> torch.Tensor:
        # Not in place, which takes the same kernel and keeps the upstream gradient.
        return LigerRMSNormFunction.apply(*inputs, references.EPSILON, 0.0, "llama", False)

    return Case(
        lambda: with_gradients(forward, [x, weight], upstream),
        lambda: with_gradients(references.rms_norm, widen(x, weight), upstream.float()),
    )


def swiglu(size: Shrink, rows: int, width: int) -> Case:
    gate, up, upstream = (randn(size(rows), width) for _ in range(3))
    # The gradients overwrite the inputs. Where SiLU is the identity, that only swaps the two.
    steady, ones = [10 + gate.abs(), 10 + up.abs()], torch.ones_like(upstream)
    forward = LigerSiLUMulFunction.apply
    return Case(
        lambda: with_gradients(forward, steady, ones),
        lambda: with_gradients(lambda a, b: F.silu(a) * b, widen(gate, up), upstream.float()),
        run_afresh=lambda: with_gradients(forward, [gate.clone(), up.clone()], upstream),
    )


def cross_entropy(size: Shrink, rows: int, vocabulary: int) -> Case:
    logits, targets = 2 * randn(size(rows), vocabulary), torch.randint(vocabulary, (size(rows),))
    # The gradient overwrites the logits, which settle at small values. No branch reads them.
    timed = logits.clone()

    def forward(x: torch.Tensor) -> torch.Tensor:
        return LigerCrossEntropyFunction.apply(x, targets, None)[0]

    return Case(
        lambda: with_gradients(forward, [timed]),
        lambda: with_gradients(lambda x: F.cross_entropy(x, targets), widen(logits)),
        run_afresh=lambda: with_gradients(forward, [logits.clone()]),
    )


def rope(size: Shrink, batch: int, heads: int, length: int, head: int) -> Case:
    # Queries, keys and their upstream gradients, all of which are rotated in place.
    tensors = [randn(batch, size(length), heads // g, head).transpose(1, 2) for g in (1, 4, 1, 4)]
    timed = [each.clone() for each in tensors]
    angles = torch.arange(size(length))[:, None] * 1e4 ** (-torch.arange(0, head, 2) / head)
    cos, sin = (each.repeat(1, 1, 2).bfloat16() for each in (angles.cos(), angles.sin()))

    def run(inputs: list[torch.Tensor] = timed) -> Results:
        leaves = [each.detach().requires_grad_() for each in inputs[:2]]
        rotated = LigerRopeFunction.apply(*leaves, cos, sin)
        return *rotated, *torch.autograd.grad(rotated, leaves, inputs[2:])

    def rotate(x: torch.Tensor, direction: int) -> torch.Tensor:
        first, second = x.chunk(2, -1)
        return x * cos + direction * torch.cat([-second, first], -1) * sin

    return Case(
        run,
        lambda: list(map(rotate, widen(*tensors), (1, 1, -1, -1))),
        run_afresh=lambda: run([each.clone() for each in tensors]),
    )
