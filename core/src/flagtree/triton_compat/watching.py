"""Shows each launch of a kernel to a watcher."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from triton import compiler
from triton.runtime import autotuner, jit

from flagtree.triton_compat import wrap

_COMMON_OPTIONS = (
    "num_warps",
    "num_stages",
    "num_ctas",
    "maxnreg",
    "enable_fp_fusion",
    "debug",
    "multibuffer",
)
_is_tuning, _is_running = (
    ContextVar("is_tuning", default=False),
    ContextVar("is_running", default=False),
)


@dataclass(frozen=True)
class Launch:
    kernel: Any
    #: Those that the program chose.
    options: dict[str, Any]
    arguments: tuple[Any, ...] = ()
    is_tuned: bool = False

    @property
    def source(self) -> Any:
        return self.kernel.src

    @property
    def name(self) -> str:
        return str(self.source.fn.__name__)

    @property
    def key(self) -> str:
        return f"{self.place}-{type(self.source).hash(self.source)}-{sorted(self.options.items())}"

    @property
    def place(self) -> str:
        return _find_definition(self.source.fn.fn)

    @property
    def constants(self) -> dict[str, str]:
        names, constants = self.source.fn.arg_names, self.source.constants
        return {names[path[0]]: repr(value) for path, value in constants.items() if len(path) == 1}

    @property
    def narrow_offsets(self) -> list[str]:
        return getattr(self.kernel.metadata, "narrow_offsets", [])

    def locate(self, error: BaseException) -> tuple[str, str]:
        """The kernel's line that an error of compilation comes from, and its cause."""
        file, _, line = self.place.rpartition(":")
        offset = getattr(getattr(error, "node", None), "lineno", 1) - 1
        while error.__cause__:
            error = error.__cause__
        cause = getattr(error, "error_message", None) or str(error) or type(error).__name__
        return f"{file}:{int(line) + offset}", cause.strip().splitlines()[0]


@functools.cache
def _find_definition(function: Any) -> str:
    lines, first = inspect.getsourcelines(function)
    decorators = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
    return f"{function.__code__.co_filename}:{first + decorators}"


def _while_set(flag: ContextVar[bool], stock: Any, /, *arguments: Any, **keywords: Any) -> Any:
    token = flag.set(True)
    try:
        return stock(*arguments, **keywords)
    finally:
        flag.reset(token)


@functools.cache
def watch_launches(watcher: Callable[[Launch], None]) -> None:
    def run(stock: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        kernel = _while_set(_is_running, stock, function, *arguments, **keywords)
        if kernel is not None and not keywords["warmup"]:
            options = {
                name: keywords[name]
                for name in _COMMON_OPTIONS
                if name in keywords and name not in function.arg_names
            }
            watcher(Launch(kernel, options, (*arguments, *keywords.values()), _is_tuning.get()))
        return kernel

    def load(stock: Any, kernel: Any) -> None:
        # torch.compile, and others that launch a compiled kernel, never call `run`.
        is_new = kernel.module is None
        stock(kernel)
        if is_new and not _is_running.get() and hasattr(kernel.src, "fn"):
            watcher(
                Launch(
                    kernel,
                    {
                        "num_warps": kernel.metadata.num_warps,
                        "num_stages": kernel.metadata.num_stages,
                    },
                )
            )

    wrap(jit.JITFunction, "run", run)
    wrap(autotuner.Autotuner, "run", functools.partial(_while_set, _is_tuning))
    wrap(compiler.CompiledKernel, "_init_handles", load)
