"""Shows each launch of a kernel to a watcher."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from triton import compiler, knobs
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import autotuner, jit
from triton.runtime.errors import OutOfResources, PTXASError

from flagtree import BackendError
from flagtree.triton_compat import launching, wrap

#: The autotuner passes over a configuration that raises one of these.
SKIPPED_ERRORS = (OutOfResources, CompileTimeAssertionFailure, PTXASError)
#: The program's functions by their text, which is all that an error of the front end tells.
_functions: dict[str, Any] = {}


@dataclass
class Launch:
    #: Those that the program chose.
    options: dict[str, Any]
    source: Any = None
    #: The active backend's, if it could compile the kernel.
    target: Any = None

    @property
    def name(self) -> str:
        return str(self.source.fn.__name__)

    @functools.cached_property
    def key(self) -> str:
        return f"{self.place}-{type(self.source).hash(self.source)}-{sorted(self.options.items())}"

    @property
    def place(self) -> str:
        return _find_line(self.source.fn, 1)

    @property
    def constants(self) -> dict[str, str]:
        names, constants = self.source.fn.arg_names, self.source.constants
        return {names[path[0]]: repr(value) for path, value in constants.items() if len(path) == 1}

    def compile(self, target: Any) -> Any:
        _record_functions()
        # Metadata names lines, and Triton's cache key does not cover their file.
        source = launching.label_source(self.source, self.place)
        return compiler.compile(source, target, dict(self.options))

    def locate(self, error: BaseException) -> tuple[str, str]:
        """The program's line that an error of compilation comes from, and its cause."""
        place = self.place
        while True:
            function = _functions.get(getattr(error, "src", ""))
            if function and (line := getattr(getattr(error, "node", None), "lineno", None)):
                place = _find_line(function, line)
            if not error.__cause__:
                break
            error = error.__cause__
        cause = getattr(error, "error_message", None) or str(error)
        if isinstance(error, CompileTimeAssertionFailure):
            cause = f"static_assert failed. {error.error_message or ''}"
        return place, cause.strip() or type(error).__name__


#: Takes launches of which one must work, and their arguments.
Watcher = Callable[[Sequence[Launch], tuple[Any, ...]], None]

_running: ContextVar[Launch | None] = ContextVar("running", default=None)
#: While set, it takes the launches.
_candidates: ContextVar[dict[str, Launch] | None] = ContextVar("candidates", default=None)


def _find_line(function: Any, number: int) -> str:
    """The file and line of a line of `function`, in which that of `def` is the first."""
    lines = enumerate(function.raw_src, function.starting_line_number)
    first = next(i for i, line in lines if line.lstrip().startswith("def "))
    return f"{function.fn.__code__.co_filename}:{first + number - 1}"


def _run_kernel(watcher: Watcher, stock: Any, function: Any, /, *values: Any, **named: Any) -> Any:
    others = {*function.arg_names, "grid", "warmup"}
    options = {name: value for name, value in named.items() if name not in others}
    options["debug"] = bool(options.get("debug", function.debug) or knobs.runtime.debug)
    launch, arguments = Launch(options), (*values, *named.values())
    token = _running.set(launch)
    try:
        if isinstance(kernel := stock(function, *values, **named), compiler.CompiledKernel):
            launch.source, launch.target = kernel.src, kernel.metadata.target
            # A warm-up is only a launch if the program goes on to load its kernel.
            if named["warmup"] and _candidates.get() is None and kernel.module is None:
                kernel.flagtree_warmup = [launch], arguments
        return kernel
    finally:
        _running.reset(token)
        if launch.source and (candidates := _candidates.get()) is not None:
            candidates[launch.key] = launch
        elif launch.source and not named["warmup"]:
            watcher([launch], arguments)


def _compile(
    stock: Any, function: Any, key: str, types: Any, device: Any, constants: Any, options: Any,
    attrs: Any, warmup: bool,
) -> Any:  # fmt: skip
    # Other chips may take a kernel that this one refuses.
    if launch := _running.get():
        launch.source = function.ASTSource(function, types, constants, attrs)
    return stock(function, key, types, device, constants, options, attrs, warmup)


def _start_function(stock: Any, generator: Any, /, *values: Any, **named: Any) -> None:
    stock(generator, *values, **named)
    if not str(generator.jit_fn.__module__).startswith("triton."):
        _functions[generator.jit_fn.src] = generator.jit_fn


@functools.cache
def _record_functions() -> None:
    # This module is imported during `import triton`, when the front end cannot be yet.
    from triton.compiler.code_generator import CodeGenerator

    wrap(CodeGenerator, "__init__", _start_function)


def _warm_up_configs(tuner: Any, values: Any, named: dict[str, Any]) -> None:
    tuner.nargs = dict(zip(tuner.arg_names, values, strict=False))
    for config in tuner.prune_configs(named):
        with contextlib.suppress(Exception):
            tuner.fn.run(*values, **named | {"warmup": True}, **config.all_kwargs())
    tuner.nargs = None


def _run_tuner(watcher: Watcher, stock: Any, tuner: Any, /, *values: Any, **named: Any) -> Any:
    candidates: dict[str, Launch] = {}
    groups = vars(tuner).setdefault("flagtree_groups", {})
    token, choices = _candidates.set(candidates), len(tuner.cache)
    try:
        return stock(tuner, *values, **named)
    finally:
        # A choice that Triton remembers hides the configurations that another chip may take.
        if len(candidates) == 1 and len(tuner.configs) > 1:
            (key,) = candidates
            if key in groups and len(tuner.cache) == choices:
                candidates = groups[key]
            else:
                _warm_up_configs(tuner, values, named)
        _candidates.reset(token)
        groups.update(dict.fromkeys(candidates, candidates))
        if candidates:
            watcher(list(candidates.values()), (*values, *named.values()))


def _load(watcher: Watcher, stock: Any, kernel: Any) -> None:
    # torch.compile, and others that launch a compiled kernel, never call `run`.
    warmup = vars(kernel).pop("flagtree_warmup", None)
    if kernel.module is None and not _running.get() and hasattr(kernel.src, "fn"):
        if kernel.src.fn.fn is None:
            raise BackendError(
                f"{kernel.name} came from a worker of torch.compile without its source, "
                "and cannot be checked: leave the option compile_threads at 1"
            )
        watcher(*warmup or ([_recover_launch(kernel)], ()))
    stock(kernel)


def _recover_launch(kernel: Any) -> Launch:
    """An option that has this backend's default is taken for one that was not given."""
    metadata = kernel.metadata
    defaults = compiler.make_backend(metadata.target).parse_options({})
    names = "num_warps", "num_stages", "num_ctas", "debug"
    given = [name for name in names if getattr(metadata, name) != getattr(defaults, name)]
    return Launch({name: getattr(metadata, name) for name in given}, kernel.src, metadata.target)


def watch_launches(watcher: Watcher) -> None:
    wrap(jit.JITFunction, "run", functools.partial(_run_kernel, watcher))
    wrap(jit.JITFunction, "_do_compile", _compile)
    wrap(autotuner.Autotuner, "run", functools.partial(_run_tuner, watcher))
    wrap(compiler.CompiledKernel, "_init_handles", functools.partial(_load, watcher))
