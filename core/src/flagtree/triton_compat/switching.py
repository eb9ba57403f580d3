"""Keeps Triton's active driver the one that the program chose.

It is installed during `import triton`, before any thread can ask for a driver.
"""

from __future__ import annotations

import functools
import sys
import threading
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from flagtree.triton_compat.callers import is_inductor_running

_INDUCTOR_HELPERS = "torch._inductor.runtime.triton_helpers"
#: Held to change the active driver. A collected generator may leave its block at any moment.
lock = threading.RLock()
#: The default outlives any `flagtree.use` that is open while Triton makes it.
is_making_default: ContextVar[bool] = ContextVar("is_making_default", default=False)
#: The driver that torch.compile has asked for, if it was not the active one.
_inductors: Any = None
#: Each takes a function, its kernel, and the arguments by position and by name.
after_warm_up: list[Any] = []


class _Launch(threading.local):
    #: None outside a launch. Inside, it holds the first driver that the launch was given.
    drivers: list[Any] | None = None


_launch = _Launch()


def _is_inductor_choosing() -> bool:
    """Whether the caller's caller is where torch.compile picks a driver for its tensors."""
    caller = sys._getframe(2)
    # `flagtree check` stands between the two.
    if caller.f_globals.get("__name__") == "flagtree._check.questions" and caller.f_back:
        caller = caller.f_back
    return caller.f_globals.get("__name__") == _INDUCTOR_HELPERS


def _get_default(stock: property, config: Any) -> Any:
    token = is_making_default.set(True)
    try:
        return stock.__get__(config)
    finally:
        is_making_default.reset(token)


def _get_active(config: Any) -> Any:
    if _inductors is not None and (_is_inductor_choosing() or is_inductor_running()):
        return _inductors
    if kept := _launch.drivers:
        return kept[0]
    if (active := config._active) is None:
        default = config.default
        # That took long enough for another thread to enter a block.
        with lock:
            active = config._active = config._active or default
    if kept is not None:
        kept.append(active)
    return active


@functools.cache
def _import_wide_offsets() -> Any:
    return import_module("flagtree.triton_compat.wide_offsets")


def _keep_driver(stock: Any) -> Any:
    """Triton asks again after compiling, and would cache a kernel that another backend loaded."""

    @functools.wraps(stock)
    def run(*arguments: Any, **keywords: Any) -> Any:
        outer, _launch.drivers = _launch.drivers, []
        try:
            wide_offsets = _import_wide_offsets()
            if wide_offsets.is_large((*arguments, *keywords.values())):
                kernel = wide_offsets.run(stock, *arguments, **keywords)
            else:
                kernel = stock(*arguments, **keywords)
            for step in after_warm_up if keywords.get("warmup") else ():
                step(arguments[0], kernel, arguments[1:], keywords)
            return kernel
        finally:
            _launch.drivers = outer

    return run


def _set_active(config: Any, driver: Any) -> None:
    global _inductors
    if not _is_inductor_choosing():
        with lock:
            config._active = driver
    elif type(config._active) is type(driver):
        _inductors = None
    else:
        _inductors = driver
        backends = import_module("triton.backends").backends.items()
        _tell_of_inductor(next(name for name, each in backends if each.driver is type(driver)))


@functools.cache
def _tell_of_inductor(backend: str) -> None:
    import_module("logging").getLogger("flagtree").warning(
        "flagtree: torch.compile runs its own kernels on %r. Other kernels keep their backend.",
        backend,
    )


def install() -> None:
    config: Any = type(import_module("triton.runtime.driver").driver)
    # An unsupported release may have neither.
    if all(isinstance(vars(config).get(name), property) for name in ("default", "active")):
        config.default = property(functools.partial(_get_default, config.default))
        config.active = property(_get_active)
        config.set_active = _set_active
        kernel = import_module("triton.runtime.jit").JITFunction
        kernel.run = _keep_driver(kernel.run)
