"""Keeps apart the compilations that `triton.AsyncCompileMode` makes for different devices.

Triton merges those of equal chips. The one kernel is then loaded on the device that launches
first, and the other devices launch that handle.
"""

from __future__ import annotations

from typing import Any

from triton.runtime import _async_compile, driver

from flagtree.triton_compat.wrapping import wrap


def _submit(stock: Any, mode: Any, key: object, *rest: Any, **named: Any) -> Any:
    return stock(mode, f"{key}-{driver.active.get_current_device()}", *rest, **named)


def install() -> None:
    wrap(_async_compile.AsyncCompileMode, "submit", _submit)
