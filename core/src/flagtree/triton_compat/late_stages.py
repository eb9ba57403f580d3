"""Entries of `kernel.asm` that are made when they are first read.

A backend's `get_late_stages()` gives, by name, functions that make one from the other entries.
"""

from __future__ import annotations

import functools
from typing import Any

from triton.compiler import compiler

from flagtree.triton_compat.wrapping import wrap


def _complete(name: str) -> Any:
    def method(stages: _Stages) -> Any:
        for late in list(stages.makers):
            stages.__missing__(late)
        return getattr(dict, name)(stages)

    return method


class _Stages(compiler.AsmDict):  # type: ignore[misc]
    makers: dict[str, Any]
    __iter__, __len__, items, keys, values = map(
        _complete, ("__iter__", "__len__", "items", "keys", "values")
    )

    def __missing__(self, name: str) -> Any:
        if name not in self.makers:
            return super().__missing__(name)
        self[name] = made = self.makers[name](self)
        self.makers.pop(name, None)
        return made

    def __contains__(self, name: object) -> bool:
        return name in self.makers or super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __reduce__(self) -> Any:
        """torch.compile pickles kernels, and has no use for the late entries."""
        return compiler.AsmDict, (list(dict.items(self)),)


def _make_kernel(stock: Any, kernel: Any, /, *given: Any, **named: Any) -> None:
    stock(kernel, *given, **named)
    backend = compiler.make_backend(kernel.metadata.target)
    # With `TRITON_STORE_BINARY_ONLY`, there is nothing to make them from.
    if hasattr(backend, "get_late_stages") and "ttir" in kernel.asm:
        kernel.asm = _Stages(kernel.asm)
        kernel.asm.makers = backend.get_late_stages()


@functools.cache
def install() -> None:
    wrap(compiler.CompiledKernel, "__init__", _make_kernel)
