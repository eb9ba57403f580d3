"""`torch.autocast` on the emulated device, for the operations that models commonly use."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from flagtree.emulation import tensors

_KEY = "AutocastPrivateUse1"
_NARROW = """addbmm addmm addmv baddbmm bmm conv1d conv2d conv3d einsum linear matmul mm mv
scaled_dot_product_attention"""
_WIDE = """binary_cross_entropy_with_logits cosine_similarity cross_entropy_loss cumprod cumsum exp
expm1 group_norm kl_div l1_loss layer_norm log log1p log2 log_softmax.int logsumexp mse_loss
nll_loss_nd pow.Tensor_Scalar reciprocal rsqrt softmax.int softplus sum sum.dim_IntList"""
_libraries: list[Any] = []


def _run(kind: str, operation: Any, is_wide: bool, *given: Any, **named: Any) -> Any:
    dtype = torch.float32 if is_wide else torch.get_autocast_dtype(kind)

    def cast(tensor: Any) -> Any:
        is_eligible = tensor.is_floating_point() and tensor.dtype != torch.float64
        return tensor.to(dtype) if is_eligible and tensors.is_on_device(tensor) else tensor

    with torch._C._ExcludeDispatchKeyGuard(
        torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, _KEY))
    ):
        given, named = tree_map_only(torch.Tensor, cast, (given, named))
        return operation(*given, **named)


def install(kind: str) -> None:
    everything, aten = (torch.library.Library(name, "IMPL") for name in ("_", "aten"))
    _libraries.extend((everything, aten))
    everything.fallback(torch.library.fallthrough_kernel, _KEY)
    for names, is_wide in ((_NARROW, False), (_WIDE, True)):
        for name in names.split():
            packet, _, overload = name.partition(".")
            operation = getattr(getattr(torch.ops.aten, packet), overload or "default")
            aten.impl(operation, functools.partial(_run, kind, operation, is_wide), _KEY)
