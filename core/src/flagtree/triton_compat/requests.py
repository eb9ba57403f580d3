"""Lets a bundle answer in place of Triton's compiler and of its autotuners.

Only what Triton does for a kernel that is new to the process is wrapped, so launches cost no more.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from flagtree._errors import BackendError
from flagtree.triton_compat.wrapping import wrap

#: Takes a source, and `target` and `options` by name, as `triton.compile` does.
Compile = Callable[..., Any]


class Request(NamedTuple):
    source: Any
    target: Any
    options: dict[str, Any]
    #: Whether it is for `kernel[grid](...)`, which passes every argument whatever the signature.
    is_launch: bool
    #: Triton's own, or the backend's way to compile for a launch.
    compile: Compile
    #: Whether the source stems from an earlier request, and the options are a backend's own.
    is_variant: bool = False

    def carry_out(self) -> Any:
        with bypassing():
            return self.compile(self.source, target=self.target, options=self.options)


class Tuning(NamedTuple):
    """An autotuner's call with a key that is new to it."""

    tuner: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    #: Times a configuration, as Triton does.
    time: Callable[[Any], Any]

    def list_configs(self) -> list[Any]:
        return list(self.tuner.prune_configs(self.keywords))

    def find_key(self) -> dict[str, Any]:
        """Follows `Autotuner.run`."""
        tuner = self.tuner
        given = {k: v for k, v in (tuner.nargs | self.keywords).items() if k in tuner.arg_names}
        types = {f"{k}.dtype": str(v.dtype) for k, v in given.items() if hasattr(v, "dtype")}
        return {name: given[name] for name in tuner.keys if name in given} | types

    def find_function(self) -> Any:
        function = self.tuner.fn
        while not hasattr(function, "cache_key"):
            function = function.fn
        return function

    def prepare(self, config: Any) -> Any:
        """Compiles and loads what `config` would launch, and returns that."""
        keywords = self.keywords | config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(self.tuner.nargs | keywords)
        kernel = self.tuner.fn.run(*self.arguments, **keywords | {"warmup": True})
        # Triton compares a kernel with a GPU's limits only when it loads it.
        getattr(kernel, "run", None)
        return kernel


class Answerer(Protocol):
    def answer(self, request: Request) -> Any:
        """A compiled kernel."""

    def choose(self, tuning: Tuning) -> Any:
        """One of its configurations, or None to leave that to Triton."""


_find_answerer: Callable[[], Answerer | None] = type(None)
_is_bypassed: ContextVar[bool] = ContextVar("is_bypassed", default=False)


@contextlib.contextmanager
def bypassing() -> Iterator[None]:
    """What is compiled within is none of a bundle's business."""
    token = _is_bypassed.set(True)
    try:
        yield
    finally:
        _is_bypassed.reset(token)


def find_answerer() -> Answerer | None:
    return None if _is_bypassed.get() else _find_answerer()


def ask(
    compile_kernel: Compile,
    source: Any,
    target: Any,
    options: Any,
    is_launch: bool = False,
    is_variant: bool = False,
    **rest: Any,
) -> Any:
    # A file of IR is no function, whose code could be known again.
    if not hasattr(source, "fn") or not (answerer := find_answerer()):
        return compile_kernel(source, target=target, options=options, **rest)
    target = target or import_module("triton.runtime").driver.active.get_current_target()
    compile_kernel = functools.partial(compile_kernel, **rest)
    options = dict(options or {})
    return answerer.answer(Request(source, target, options, is_launch, compile_kernel, is_variant))


def _compile(
    stock: Compile, src: Any, target: Any = None, options: Any = None, _env_vars: Any = None
) -> Any:
    rest = {} if _env_vars is None else {"_env_vars": _env_vars}
    if "torch._inductor.config" in sys.modules and not (rest or find_answerer()):
        inductor = import_module("flagtree.triton_compat.inductor")
        if kernel := inductor.compile_for_launch(stock, src, target, options):
            return kernel
    kernel = ask(stock, src, target, options, **rest)
    program = getattr(sys.modules.get("__main__"), "__spec__", None)
    is_for_gpu = kernel.metadata.target.backend in ("cuda", "hip")
    if program and program.name == "triton.tools.compile" and not is_for_gpu:
        raise BackendError(
            "triton.tools.compile writes C only for GPUs. Remedy: record the kernel with "
            "`flagtree bundle record`, and then run `flagtree bundle export`"
        )
    return kernel


def _bench(stock: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
    def time(config: Any) -> Any:
        return stock(tuner, *arguments, config=config, **keywords)

    if "flagtree_choice" not in vars(tuner):
        answerer = find_answerer()
        tuning = Tuning(tuner, arguments, keywords, time)
        tuner.flagtree_choice = answerer and answerer.choose(tuning)
    if (choice := tuner.flagtree_choice) is None:
        return time(config)
    is_chosen = (config.all_kwargs(), config.pre_hook) == (choice.all_kwargs(), choice.pre_hook)
    return [1.0 if is_chosen else float("inf")] * 3


def _prune_configs(stock: Any, tuner: Any, keywords: Any) -> Any:
    """Each tuning begins with this."""
    vars(tuner).pop("flagtree_choice", None)
    return stock(tuner, keywords)


def _check_disk_cache(stock: Any, tuner: Any, key: Any, configs: Any, tune: Any) -> Any:
    """Triton's cache may hold another choice, and its key needs the vendor's compiler."""
    if not find_answerer():
        return stock(tuner, key, configs, tune)
    tune()
    return False


def install(find: Callable[[], Answerer | None]) -> None:
    global _find_answerer
    _find_answerer = find
    modules: list[Any] = [
        sys.modules[f"triton{each}"] for each in (".compiler.compiler", ".compiler", "")
    ]
    wrap(modules[0], "compile", _compile)
    modules[1].compile = modules[2].compile = modules[0].compile
    tuner = import_module("triton.runtime.autotuner").Autotuner
    wrap(tuner, "_bench", _bench)
    wrap(tuner, "check_disk_cache", _check_disk_cache)
    wrap(tuner, "prune_configs", _prune_configs)
