"""Tensors of the emulated device. Each of torch's operations runs on host tensors that alias them.

A storage on the device owns no memory. It keeps a storage of the host's, as its attribute `host`.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from flagtree.emulation import generators, widening

KEY = "PrivateUse1"
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_HOST = torch.device("cpu")
#: These only change a tensor's description, which the CPU's kernels do for any device.
_VIEWS = """_reshape_alias.default as_strided.default set_.source_Storage
set_.source_Storage_storage_offset set_.source_Tensor unfold.default view.default
view_as_complex.default view_as_real.default"""
#: A kernel that runs a little past its tensor goes unnoticed on a device, whose allocator takes
#: large blocks. Here it would damage Python's heap. Large tensors have pages of their own.
_SLACK_BYTES, _LARGE_BYTES = 256 << 10, 32 << 20
#: torch forgets what a library has registered when that is collected.
_libraries: list[Any] = []
_device: Any = None
_describe_memory = torch._C._construct_storage_from_data_pointer
#: Programs may be shown another.
get_device = torch._C.TensorBase.device.__get__


def is_on_device(tensor: Any) -> bool:
    return bool(get_device(tensor) == _device)


def _wrap_storage(host: Any) -> Any:
    size = host.nbytes()
    if not hasattr(host, "is_lent") and host.resizable() and 0 < size < _LARGE_BYTES:
        host.resize_(size + _SLACK_BYTES)
    host.is_lent = True
    storage = _describe_memory(host.data_ptr(), _device, size)
    storage.host = host
    return storage


def _point(tensor: Any, host: Any) -> Any:
    if host.layout != torch.strided:
        raise NotImplementedError(f"flagtree does not emulate tensors of {host.layout}")
    layout = host.storage_offset(), host.shape, host.stride()
    storage = _wrap_storage(host.untyped_storage())
    torch.ops.aten.set_.source_Storage_storage_offset.redispatch(_CPU, tensor, storage, *layout)
    return tensor


def _to_device(host: Any) -> Any:
    empty = torch._C._acc.create_empty_tensor((0,), host.dtype)
    return _point(empty, host.resolve_conj().resolve_neg())


def _to_host(tensor: Any) -> Any:
    if not is_on_device(tensor):
        return tensor
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    storage = tensor.untyped_storage()
    if not hasattr(storage, "host"):
        # torch has made this one around an address, and keeps that memory alive itself.
        storage.host = _describe_memory(storage.data_ptr(), _HOST, storage.nbytes())
    host = torch.empty(0, dtype=tensor.dtype, device=_HOST).set_(storage.host, *layout)
    torch._C._set_conj(host, tensor.is_conj())
    torch._C._set_neg(host, tensor.is_neg())
    return host


def send_to_kernel(name: str, tensor: Any) -> Any:
    """A tensor of the host's for the argument `name`. A device reaches only some of those."""
    with torch._C.DisableTorchFunction():
        is_pinned = hasattr(tensor.untyped_storage(), "was_pinned")
        if _device and not (is_on_device(tensor) or is_pinned or tensor.numel() == 0):
            raise ValueError(f"the argument {name} cannot be accessed from Triton (cpu tensor?)")
        return _to_host(tensor.detach())


@functools.cache
def _list_strict_tensors(operation: Any) -> list[int]:
    """The parameters that Python may not give a number for, although torch's C++ does."""
    if torch._C._should_allow_numbers_as_tensors(operation._opname):
        return []
    parameters = enumerate(operation._schema.arguments)
    return [i for i, each in parameters if str(each.type) == "Tensor" and not each.kwarg_only]


def _wrap_numbers(operation: Any, arguments: list[Any]) -> None:
    for index in _list_strict_tensors(operation):
        if isinstance(number := arguments[index], int | float | complex):
            other = next((each for each in arguments if isinstance(each, torch.Tensor)), number)
            exact = torch.float64 if isinstance(number, float) else None
            wrapped = torch.tensor(number, dtype=exact, device=_HOST)
            arguments[index] = wrapped.to(torch.result_type(other, number))


def _run_on_host(operation: Any, *given: Any, **named: Any) -> Any:
    aliases: dict[int, tuple[Any, Any]] = {}
    generator = generators.default if torch.Tag.nondeterministic_seeded in operation.tags else None

    def send(value: Any) -> Any:
        nonlocal generator
        if isinstance(value, torch.Tensor) and (host := _to_host(value)) is not value:
            aliases[id(host)] = host, value
            return host
        if isinstance(value, list | tuple):
            return [send(each) for each in value]
        if own := generators.find(value):
            generator = own
            return None
        return _HOST if isinstance(value, torch.device) else value

    def receive(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)([receive(each) for each in value])
        if not isinstance(value, torch.Tensor):
            return value
        return aliases[id(value)][1] if id(value) in aliases else _to_device(value)

    with torch._C.DisableTorchFunction():
        arguments, keywords = send(given), {name: send(value) for name, value in named.items()}
        _wrap_numbers(operation, arguments)
        with generators.drawing_from(generator):
            results = widening.compute(operation, arguments, keywords)
        # The operation may have resized what it writes to.
        for host, tensor in aliases.values():
            if host.data_ptr() != tensor.data_ptr() or host.shape != tensor.shape:
                _point(tensor, host)
        return receive(results)


def _copy(source: Any, target: Any, non_blocking: bool = False) -> Any:
    if not isinstance(source, torch.Tensor):
        return target.fill_(source)
    with torch._C.DisableTorchFunction():
        source, host = _to_host(source), _to_host(target)
        # Programs for NPUs shift rows within a tensor, which the CPU's copy would smear.
        is_shared = source.untyped_storage().data_ptr() == host.untyped_storage().data_ptr()
        host.copy_(source.clone() if is_shared and not source.is_contiguous() else source)
    return target


def _copy_and_resize(source: Any, target: Any) -> Any:
    return _copy(source, target.resize_(source.shape))


def _make_storage(stock: Any, kind: type, *given: Any, device: Any = None, **named: Any) -> Any:
    """torch has no allocator for the device, and would crash."""
    if device is None or torch.device(device).type != _device.type:
        return stock(kind, *given, **named, **{"device": device} if device is not None else {})
    return _wrap_storage(stock(kind, *given, **named))


def install(kind: str) -> None:
    global _device
    _device = torch.device(kind, 0)
    everything, aten = (torch.library.Library(name, "IMPL") for name in ("_", "aten"))
    _libraries.extend((everything, aten))
    everything.fallback(_run_on_host, KEY)
    for name in _VIEWS.split():
        view = functools.reduce(getattr, name.split("."), torch.ops.aten)
        aten.impl(view, functools.partial(view.redispatch, _CPU), KEY)
    aten.impl("_copy_from", _copy, KEY)
    # torch would resolve such a view with a copy, and so call itself without end.
    for key in ("Conjugate", "Negative"):
        aten.impl("_copy_from", torch.library.fallthrough_kernel, key)
    aten.impl("_copy_from_and_resize", _copy_and_resize, KEY)
    aten.impl("record_stream", lambda tensor, stream: None, KEY)
    # For another device than its own, torch would call kernels that only a vendor has.
    for name in ("convolution", "convolution_backward"):
        aten.impl(name, functools.partial(_run_on_host, getattr(torch.ops.aten, name).default), KEY)
    torch.UntypedStorage.__new__ = functools.partial(_make_storage, torch.UntypedStorage.__new__)
