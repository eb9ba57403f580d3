"""CUDA's own libraries, as far as programs use them to find a GPU under `flagtree run --as`."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from flagtree.emulation import interface
from flagtree.triton_compat import wrap

_SUCCESS, _INVALID_ARGUMENT, _NOT_SUPPORTED = 0, 2, 3
_MISSING_CUDA = re.compile(r"lib(cu|nv|nccl|c10_cuda|torch_cuda)\S*: cannot open shared object")


def _fill(*answers: Any) -> Callable[..., int]:
    """A function of NVML's that answers through its last arguments."""

    def call(*arguments: Any) -> int:
        for reference, answer in zip(reversed(arguments), reversed(answers), strict=False):
            reference._obj.value = answer
        return _SUCCESS

    return call


def _fill_text(text: str) -> Callable[..., int]:
    def call(device: object, buffer: Any, size: object) -> int:
        buffer.value = text.encode()
        return _SUCCESS

    return call


class _Management:
    """`libnvidia-ml.so.1`, for pynvml."""

    def __init__(self, chip: SimpleNamespace) -> None:
        self._chip = chip
        self.nvmlInit_v2 = self.nvmlInitWithFlags = self.nvmlShutdown = _fill()
        self.nvmlDeviceGetCount_v2 = _fill(1)
        self.nvmlDeviceGetCudaComputeCapability = _fill(chip.major, chip.minor)
        self.nvmlDeviceGetName = _fill_text(chip.name)
        self.nvmlDeviceGetUUID = _fill_text(f"GPU-{chip.uuid}")

    @staticmethod
    def nvmlDeviceGetHandleByIndex_v2(index: Any, handle: object) -> int:
        return _INVALID_ARGUMENT if index.value else _SUCCESS

    def nvmlDeviceGetMemoryInfo(self, device: object, memory: Any) -> int:
        memory._obj.total = memory._obj.free = self._chip.total_memory
        return _SUCCESS

    def __getattr__(self, name: str) -> Callable[..., int]:
        return lambda *arguments: _NOT_SUPPORTED


def _create_extension(stock: Any, loader: Any, spec: ModuleSpec) -> Any:
    """One that needs CUDA can be imported, as a library may have Triton kernels beside it."""
    try:
        return stock(loader, spec)
    except ImportError as error:
        if not _MISSING_CUDA.match(str(error)):
            raise

    def find(name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return interface.refuse_calls(spec.name, name)

    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = find
    return module


def install(chip: SimpleNamespace) -> None:
    def open_library(kind: type, name: object = None, *rest: object, **named: object) -> object:
        return _Management(chip) if "libnvidia-ml" in str(name) else object.__new__(kind)

    ctypes.CDLL.__new__ = open_library  # type: ignore[assignment,method-assign]
    wrap(ExtensionFileLoader, "create_module", _create_extension)
