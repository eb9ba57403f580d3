"""Shows each launch of a kernel to a watcher."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from triton import compiler, knobs
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import autotuner, jit
from triton.runtime.errors import OutOfResources, PTXASError

from flagtree.triton_compat import wrap

#: The autotuner passes over a configuration that raises one of these.
SKIPPED_ERRORS = (OutOfResources, CompileTimeAssertionFailure, PTXASError)


@dataclass
class Launch:
    #: Those that the program chose.
    options: dict[str, Any]
    arguments: tuple[Any, ...] = ()
    source: Any = None
    #: What the active backend made of it, if it could.
    metadata: Any = None

    @property
    def name(self) -> str:
        return str(self.source.fn.__name__)

    @functools.cached_property
    def key(self) -> str:
        return f"{self.place}-{type(self.source).hash(self.source)}-{sorted(self.options.items())}"

    @property
    def place(self) -> str:
        return _find_definition(self.source.fn.fn)

    @property
    def constants(self) -> dict[str, str]:
        names, constants = self.source.fn.arg_names, self.source.constants
        return {names[path[0]]: repr(value) for path, value in constants.items() if len(path) == 1}

    def locate(self, error: BaseException) -> tuple[str, str]:
        """The kernel's line that an error of compilation comes from, and its cause."""
        file, _, line = self.place.rpartition(":")
        offset = getattr(getattr(error, "node", None), "lineno", 1) - 1
        while error.__cause__:
            error = error.__cause__
        cause = getattr(error, "error_message", None) or str(error)
        if isinstance(error, CompileTimeAssertionFailure):
            cause = f"static_assert failed. {error.error_message or ''}"
        return f"{file}:{int(line) + offset}", cause.strip() or type(error).__name__


#: Takes launches of which one must work, and whether the autotuner has others besides.
Watcher = Callable[[Sequence[Launch], bool], None]

_running: ContextVar[Launch | None] = ContextVar("running", default=None)
_candidates: ContextVar[dict[str, Launch] | None] = ContextVar("candidates", default=None)


@functools.cache
def _find_definition(function: Any) -> str:
    lines, first = inspect.getsourcelines(function)
    decorators = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
    return f"{function.__code__.co_filename}:{first + decorators}"


def _run_kernel(watcher: Watcher, stock: Any, function: Any, /, *values: Any, **named: Any) -> Any:
    others = {*function.arg_names, "grid", "warmup"}
    options = {name: value for name, value in named.items() if name not in others}
    options["debug"] = bool(options.get("debug", function.debug) or knobs.runtime.debug)
    launch = Launch(options, (*values, *named.values()))
    token = _running.set(launch)
    try:
        if (kernel := stock(function, *values, **named)) is not None:
            launch.source, launch.metadata = kernel.src, kernel.metadata
        return kernel
    finally:
        _running.reset(token)
        # A warm-up is only a launch if the program goes on to load its kernel.
        if launch.source and not named["warmup"]:
            if (candidates := _candidates.get()) is None:
                watcher([launch], False)
            else:
                candidates[launch.key] = launch


def _compile(
    stock: Any, function: Any, key: str, types: Any, device: Any, constants: Any, options: Any,
    attrs: Any, warmup: bool,
) -> Any:  # fmt: skip
    # Other chips may take a kernel that this one refuses.
    if launch := _running.get():
        launch.source = function.ASTSource(function, types, constants, attrs)
    return stock(function, key, types, device, constants, options, attrs, warmup)


def _run_tuner(watcher: Watcher, stock: Any, tuner: Any, /, *values: Any, **named: Any) -> Any:
    # A choice that is kept on disk would hide the other configurations.
    tuner.cache_results = False
    candidates: dict[str, Launch] = {}
    token, choices = _candidates.set(candidates), len(tuner.cache)
    try:
        return stock(tuner, *values, **named)
    finally:
        _candidates.reset(token)
        was_chosen_before = len(tuner.configs) > 1 and len(tuner.cache) == choices > 0
        if candidates:
            watcher(list(candidates.values()), was_chosen_before and len(candidates) == 1)


def _load(watcher: Watcher, stock: Any, kernel: Any) -> None:
    # torch.compile, and others that launch a compiled kernel, never call `run`.
    if kernel.module is None and not _running.get() and hasattr(kernel.src, "fn"):
        options = {name: getattr(kernel.metadata, name) for name in ("num_warps", "num_stages")}
        watcher([Launch(options, source=kernel.src, metadata=kernel.metadata)], False)
    stock(kernel)


def watch_launches(watcher: Watcher) -> None:
    wrap(jit.JITFunction, "run", functools.partial(_run_kernel, watcher))
    wrap(jit.JITFunction, "_do_compile", _compile)
    wrap(autotuner.Autotuner, "run", functools.partial(_run_tuner, watcher))
    wrap(compiler.CompiledKernel, "_init_handles", functools.partial(_load, watcher))
