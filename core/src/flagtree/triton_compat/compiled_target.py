"""Makes `tl.target_info` describe the target of a compilation, and not the active device.

Otherwise a kernel compiled for another chip takes this machine's branches, and is cached so.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from triton import compiler
from triton.language import target_info
from triton.runtime import driver

from flagtree.triton_compat.wrapping import wrap

_target: ContextVar[object] = ContextVar("target", default=None)
_reported: ContextVar[object] = ContextVar("reported", default=None)


class _Drivers:
    @property
    def active(self) -> Any:
        target = _target.get()
        return SimpleNamespace(get_current_target=lambda: target) if target else driver.active


def _make_ir(stock: Any, source: Any, target: object, *rest: Any, **named: Any) -> Any:
    token = _target.set(_reported.get() or target)
    try:
        return stock(source, target, *rest, **named)
    finally:
        _target.reset(token)


@contextlib.contextmanager
def reporting(target: object) -> Iterator[None]:
    """Kernels take the branches of `target`, whatever they are compiled for."""
    token = _reported.set(target)
    try:
        yield
    finally:
        _reported.reset(token)


def install() -> None:
    target_info.driver = _Drivers()
    wrap(compiler.ASTSource, "make_ir", _make_ir)
