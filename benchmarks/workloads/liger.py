"""Liger-Kernel's own kernels, through its own launch code. This needs the liger-kernel package."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from liger_kernel.ops import geglu, layer_norm, rms_norm, softmax, swiglu

from workloads.case import Case, Sizes, Workload, describe, randn

EPSILON = 1e-6


def _case(run: Callable[[], torch.Tensor], reference: Callable[[], torch.Tensor]) -> Case:
    # Liger allocates its own output. Freed just before, the poisoned one is what it gets.
    outputs = [run()]

    def rerun() -> None:
        outputs.clear()
        outputs.append(run())

    return Case(describe(*outputs[0].shape), rerun, outputs, lambda: [reference()])


def liger_rms_norm(size: Sizes) -> Case:
    rows, width = size(32768, 32001), size(4096, 4008)
    x, weight = randn(rows, width), randn(width)
    return _case(
        lambda: rms_norm.rms_norm_forward(x, weight, EPSILON, 0.0, "llama", None)[0],
        lambda: F.rms_norm(x.float(), (width,), weight.float(), EPSILON),
    )


def liger_layer_norm(size: Sizes) -> Case:
    rows, width = size(65536, 64007), size(1280, 1156)
    x, weight, bias = randn(rows, width), randn(width), randn(width)
    return _case(
        lambda: layer_norm.layer_norm_forward(x, weight, bias, EPSILON)[0],
        lambda: F.layer_norm(x.float(), (width,), weight.float(), bias.float(), EPSILON),
    )


def liger_softmax(size: Sizes) -> Case:
    x = randn(size(32768, 32001), size(4096, 4090))
    return _case(lambda: softmax._softmax_forward(x)[0], lambda: x.float().softmax(1))


def liger_swiglu(size: Sizes) -> Case:
    gate, up = (randn(size(4096, 4001), size(18944, 13652)) for _ in range(2))
    return _case(lambda: swiglu.swiglu_forward(gate, up)[-1], lambda: F.silu(gate.float()) * up)


def liger_geglu(size: Sizes) -> Case:
    gate, up = (randn(size(8192, 8003), size(14336, 10920)) for _ in range(2))
    return _case(
        lambda: geglu.geglu_forward(gate, up)[-1],
        lambda: F.gelu(gate.float(), approximate="tanh") * up,
    )


LIGER_WORKLOADS = [
    Workload("Liger RMSNorm", True, liger_rms_norm),
    Workload("Liger LayerNorm", True, liger_layer_norm),
    Workload("Liger softmax", True, liger_softmax),
    Workload("Liger SwiGLU", True, liger_swiglu),
    Workload("Liger GeGLU", True, liger_geglu),
]
