"""Shows the emulated device under the name of one of torch's own, which torch does not allow.

Tensors report that name. Functions that take a device get the private one in its place.
"""

from __future__ import annotations

import functools
import traceback
from typing import Any

import torch
from torch.utils._device import DeviceContext

from flagtree.emulation import interface, tensors
from flagtree.triton_compat.wrapping import wrap

#: These take a device, and are no operations of the dispatcher's.
_CONVERTERS = {"as_tensor", "asarray", "new_tensor", "tensor"}
_REGISTRARS = "flagtree.", "torch.library", "torch._library"
_shown: Any
_private: Any


def _translate(device: Any) -> Any:
    if isinstance(device, str | torch.device) or type(device) is int:
        given = torch.device(_shown.type, device) if type(device) is int else torch.device(device)
        if given.type == _shown.type:
            interface.require_first(_shown.type, given)
            return _private
    return device


def _show(device: Any) -> Any:
    return _shown if device == _private else device


def _call_on_private(stock: Any, /, *given: Any, **named: Any) -> Any:
    if "device" in named:
        named["device"] = _translate(named["device"])
    return stock(*given, **named)


def _move(stock: Any, tensor: Any, /, *given: Any, **named: Any) -> Any:
    return _call_on_private(stock, tensor, *map(_translate, given[:1]), *given[1:], **named)


def _move_here(tensor: Any, device: Any = None, non_blocking: bool = False, **named: Any) -> Any:
    return tensor.to(_shown if device is None else device, non_blocking=non_blocking, **named)


def _set_default(stock: Any, context: Any, device: Any) -> None:
    stock(context, _translate(device))


def _set_for_both(stock: Any, *given: Any) -> None:
    stock(*given)
    if given[0] == _shown.type:
        stock(_private.type, *given[1:])


def _translate_key(key: str) -> str:
    """A program's kernel for the shown device serves the private one. torch's own need the chip."""
    if _shown.type.upper() not in key:
        return key
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    owner = next((each for each in callers if not each.startswith(_REGISTRARS)), "")
    return key if owner.startswith("torch.") else key.replace(_shown.type.upper(), tensors.KEY)


def _open_library(stock: Any, library: Any, ns: str, kind: str, dispatch_key: str = "") -> None:
    stock(library, ns, kind, _translate_key(dispatch_key))


def _register(
    stock: Any, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **named: Any
) -> Any:
    return stock(library, op_name, fn, _translate_key(dispatch_key), **named)


def _wrap_functions() -> None:
    schemas = (each for each in torch._C._jit_get_all_schemas() if each.name.startswith("aten::"))
    names = _CONVERTERS | {
        schema.name.removeprefix("aten::")
        for schema in schemas
        if any(each.name == "device" and each.kwarg_only for each in schema.arguments)
    }
    for name in names - {"to"}:
        if hasattr(torch._C._VariableFunctions, name) and hasattr(torch, name):
            wrap(torch, name, _call_on_private)
            torch.jit._builtins._register_builtin(getattr(torch, name), f"aten::{name}")
        elif name.startswith("new_") and hasattr(torch.Tensor, name):
            wrap(torch.Tensor, name, _call_on_private)


def install(private: str, shown: str) -> None:
    global _private, _shown
    _private, _shown = torch.device(private, 0), torch.device(shown, 0)
    torch.Tensor.device = property(lambda tensor: _show(tensors.get_device(tensor)))
    setattr(torch.Tensor, f"is_{shown}", property(tensors.is_on_device))
    setattr(torch.Tensor, shown, _move_here)
    wrap(torch.Tensor, "to", _move)
    _wrap_functions()
    wrap(DeviceContext, "__init__", _set_default)
    wrap(torch, "get_default_device", lambda stock: _show(stock()))
    wrap(torch, "set_autocast_dtype", _set_for_both)
    wrap(torch, "set_autocast_enabled", _set_for_both)
    wrap(torch.library.Library, "__init__", _open_library)
    wrap(torch.library.Library, "impl", _register)
    wrap(
        torch.serialization,
        "location_tag",
        lambda stock, storage: stock(storage).replace(private, shown),
    )
    torch.UntypedStorage.__new__ = functools.partial(_call_on_private, torch.UntypedStorage.__new__)
    torch.accelerator.current_accelerator = lambda check_available=False: torch.device(shown)
