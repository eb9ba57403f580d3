"""Pinned memory is ordinary memory here. torch would ask a C++ backend, which the device lacks."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils import _device

from flagtree.triton_compat.wrapping import wrap

_FACTORIES = """arange empty empty_like empty_strided full full_like ones ones_like rand randint
randn randperm tensor zeros zeros_like"""


def _pin(tensor: Any) -> Any:
    tensor.untyped_storage().was_pinned = True
    return tensor


def _make(stock: Any, *given: Any, pin_memory: bool = False, **named: Any) -> Any:
    return _pin(stock(*given, **named)) if pin_memory else stock(*given, **named)


def install() -> None:
    # `with torch.device` must learn torch's own factories, which it then remembers.
    _device._device_constructors()
    for name in _FACTORIES.split():
        wrap(torch, name, _make)
    torch.Tensor.pin_memory = lambda tensor, device=None: _pin(tensor.clone())
    torch.Tensor.is_pinned = lambda tensor: hasattr(tensor.untyped_storage(), "was_pinned")
