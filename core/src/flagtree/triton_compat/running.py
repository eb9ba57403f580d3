"""Shows a watcher each binary that really runs, and each launch that gets none.

A launcher that starts another compiled kernel than its own must return that one.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from triton import compiler
from triton.runtime import autotuner, driver, jit

from flagtree.triton_compat import watching
from flagtree.triton_compat.wrapping import wrap

#: Takes a launch, its compiled kernel if there is one, and the error that kept it from running.
Watcher = Callable[[watching.Launch, Any, Exception | None], None]

_INDUCTOR = "torch._inductor.runtime.triton_heuristics"
_is_timing: ContextVar[bool] = ContextVar("is_timing", default=False)
_is_launching: ContextVar[bool] = ContextVar("is_launching", default=False)


def _time(stock: Any, /, *values: Any, **named: Any) -> Any:
    """An autotuner runs configurations that it then discards."""
    token = _is_timing.set(True)
    try:
        return stock(*values, **named)
    finally:
        _is_timing.reset(token)


@functools.cache
def _hide_timing(tuner: type, method: str) -> None:
    wrap(tuner, method, _time)


def _launch(watcher: Watcher, kernel: Any, launcher: Any, *call: Any) -> Any:
    token, started = _is_launching.set(True), None
    try:
        started = launcher(*call)
        return started
    finally:
        _is_launching.reset(token)
        ran = started if isinstance(started, compiler.CompiledKernel) else kernel
        if not _is_timing.get() and not hasattr(ran, "flagtree_shown"):
            ran.flagtree_shown = True
            watcher(watching.recover_launch(ran), ran, None)


def _get_launcher(watcher: Watcher, stock: property, kernel: Any) -> Any:
    launcher = stock.__get__(kernel)
    # A launcher that looks for a substitute expects that one's own.
    if _is_launching.get() or not hasattr(kernel.src, "fn"):
        return launcher
    if inductor := sys.modules.get(_INDUCTOR):
        _hide_timing(inductor.CachingAutotuner, "bench")
    return functools.partial(_launch, watcher, kernel, launcher)


def _show_failure(watcher: Watcher, kernel: Any, error: Exception) -> None:
    launch = watching.get_running()
    if launch and not launch.named["warmup"] and not _is_timing.get():
        source = launch.source or kernel.src
        target = driver.active.get_current_target()
        watcher(watching.Launch(launch.options, source, target), kernel, error)


def _compile(watcher: Watcher, stock: Any, /, *values: Any) -> Any:
    try:
        return stock(*values)
    except Exception as error:
        _show_failure(watcher, None, error)
        raise


def _load(watcher: Watcher, stock: Any, kernel: Any) -> None:
    try:
        stock(kernel)
    except Exception as error:
        _show_failure(watcher, kernel, error)
        raise


def watch_runs(watcher: Watcher) -> None:
    watching.install()
    _hide_timing(autotuner.Autotuner, "_bench")
    wrap(jit.JITFunction, "_do_compile", functools.partial(_compile, watcher))
    wrap(compiler.CompiledKernel, "_init_handles", functools.partial(_load, watcher))
    stock = compiler.CompiledKernel.run
    compiler.CompiledKernel.run = property(functools.partial(_get_launcher, watcher, stock))


def is_timing() -> bool:
    return _is_timing.get()


def watch_results(watcher: Callable[[Any], None]) -> None:
    """Shows the kernel of each launch and each warm-up, except while an autotuner tries them."""

    def run(stock: Any, /, *values: Any, **named: Any) -> Any:
        kernel = stock(*values, **named)
        if not is_timing():
            watcher(kernel)
        return kernel

    _hide_timing(autotuner.Autotuner, "_bench")
    wrap(jit.JITFunction, "run", run)


def replace_launchers(make: Callable[[Any], Callable[..., None]]) -> None:
    """Each kernel that its own backend can load is launched by what `make` makes of it."""
    stock = compiler.CompiledKernel.run

    def get_launcher(kernel: Any) -> Any:
        # What raises the error of a kernel that does not fit stays.
        launcher = stock.__get__(kernel)
        if kernel.module is None:
            return launcher
        if "flagtree_launcher" not in vars(kernel):
            kernel.flagtree_launcher = make(kernel)
        return kernel.flagtree_launcher

    compiler.CompiledKernel.run = property(get_launcher)
