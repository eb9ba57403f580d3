"""Liger-Kernel's generic kernels, with the block sizes that it picks for GPUs."""

from importlib import import_module

import pytest
import torch
import torch.nn.functional as F

pytest.importorskip("liger_kernel", reason="needs Liger-Kernel, which `nox -s ascend` installs")


def function(module, name):
    """By its module, as `liger_kernel.ops` has the vendor's copies where there is an NPU."""
    return getattr(import_module(f"liger_kernel.ops.{module}"), f"Liger{name}Function").apply


def cross_entropy(loss):
    return lambda x: loss(x, torch.tensor([0, -100, x.shape[1] - 1, 5], device=x.device))


#: The number of row and of weight arguments, Liger's function, and torch's.
CASES = {
    "softmax": (1, 0, function("softmax", "Softmax"), lambda x: x.softmax(-1)),
    "swiglu": (2, 0, function("swiglu", "SiLUMul"), lambda a, b: F.silu(a) * b),
    "rms_norm": (
        1, 1, lambda x, w: function("rms_norm", "RMSNorm")(x, w, 1e-6),
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
    ),
    "layer_norm": (
        1, 2, lambda x, w, b: function("layer_norm", "LayerNorm")(x, w, b, 1e-6),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b, 1e-6),
    ),
    "cross_entropy": (
        1, 0, cross_entropy(lambda x, y: function("cross_entropy", "CrossEntropy")(x, y, None)[0]),
        cross_entropy(F.cross_entropy),
    ),
}  # fmt: skip


@pytest.mark.parametrize("width, dtype, tolerance", [
    (1000, torch.float32, 1e-5), (65536, torch.float32, 1e-5), (50257, torch.bfloat16, 2e-2),
])  # fmt: skip
@pytest.mark.parametrize("name", CASES)
def test_forward_and_backward(npu, name, width, dtype, tolerance):
    rows, weights, liger, reference = CASES[name]
    shapes = [(4, width)] * rows + [(width,)] * weights
    inputs = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]
    exact = [each.detach().cpu().double().requires_grad_() for each in inputs]
    # Liger overwrites some of its inputs and the gradient.
    found, expected = liger(*(each.clone() for each in inputs)), reference(*exact)
    gradient = torch.randn_like(found)
    expected.backward(gradient.cpu().double())
    found.backward(gradient)
    pairs = [(found, expected), *((x.grad, y.grad) for x, y in zip(inputs, exact, strict=True))]
    for ours, theirs in pairs:
        slack = tolerance * theirs.abs().mean().item()
        torch.testing.assert_close(ours.cpu().double(), theirs, rtol=tolerance, atol=4 * slack)
