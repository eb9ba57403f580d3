"""Shows each launch of a kernel to any number of watchers."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from triton import compiler, knobs
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import autotuner, jit
from triton.runtime.errors import OutOfResources, PTXASError

from flagtree import BackendError
from flagtree.triton_compat import launching, requests
from flagtree.triton_compat.wrapping import wrap

#: The autotuner passes over a configuration that raises one of these.
SKIPPED_ERRORS = (OutOfResources, CompileTimeAssertionFailure, PTXASError)
_RUN_KEYWORDS = "grid", "warmup"
#: The program's functions by their text, which is all that an error of the front end tells.
_functions: dict[str, Any] = {}


@dataclass
class Launch:
    #: Those that the program chose.
    options: dict[str, Any]
    source: Any = None
    #: The active backend's, if it could compile the kernel.
    target: Any = None
    #: The arguments of `JITFunction.run`. A kernel from `triton.compile` has none.
    values: tuple[Any, ...] = ()
    named: dict[str, Any] = field(default_factory=dict)
    #: Whether `options` are all those of `target`, which has seen the arguments.
    is_specialized: bool = False
    #: What the active backend has compiled.
    kernel: Any = None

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

    def spell_options(self) -> dict[str, str]:
        given = {name: value for name, value in self.options.items() if name != "debug" or value}
        return {name: repr(value) for name, value in sorted(given.items())}

    def list_lines(self) -> dict[str, set[int]]:
        """By file, the kernel's first: its lines, and those of the functions that it may call."""
        lines: dict[str, set[int]] = {}
        for function in _find_callees([self.source.fn, *self.source.constants.values()]):
            first = function.starting_line_number
            known = lines.setdefault(function.fn.__code__.co_filename, set())
            known.update(range(first, first + len(function.raw_src)))
        return lines

    def specialize(self, target: Any) -> Launch:
        """What the same call would compile on `target`. Follows `JITFunction.run`."""
        if not self.named:
            return self
        launching.extend()
        function, backend = self.source.fn, compiler.make_backend(target)
        binders = vars(function).setdefault("flagtree_binders", {})
        if target not in binders:
            binders[target] = jit.create_function_from_signature(
                function.signature, function.params, backend
            )
        named = {name: value for name, value in self.named.items() if name not in _RUN_KEYWORDS}
        named |= self.options
        bound = binders[target](*self.values, **named)
        options, *signature = function._pack_args(backend, named, *bound)
        source = function.ASTSource(function, *signature)
        return Launch(dict(vars(options)), source, target, is_specialized=True)

    def compile(self, target: Any) -> Any:
        # Metadata names lines, and Triton's cache key does not cover their file.
        source = launching.label_source(self.source, self.place)
        compile_kernel = compiler.compile
        if self.is_specialized:
            compile_kernel = launching.find_compiler(compiler.make_backend(target), None)
        _record_functions()
        with requests.bypassing():
            return compile_kernel(source, target=target, options=dict(self.options))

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

_watchers: list[Watcher] = []
#: Whether a watcher wants configurations that the active backend's autotuner has not tried.
_wants_all = False
_running: ContextVar[Launch | None] = ContextVar("running", default=None)
#: While set, it takes the launches.
_candidates: ContextVar[dict[str, Launch] | None] = ContextVar("candidates", default=None)
#: While set, launches are only described, and the active backend compiles nothing.
_is_listing: ContextVar[bool] = ContextVar("is_listing", default=False)


def _find_line(function: Any, number: int) -> str:
    """The file and line of a line of `function`, in which that of `def` is the first."""
    lines = enumerate(function.raw_src, function.starting_line_number)
    first = next(i for i, line in lines if line.lstrip().startswith("def "))
    return f"{function.fn.__code__.co_filename}:{first + number - 1}"


def _find_callees(roots: list[Any]) -> list[Any]:
    """The Triton functions among `roots`, and all that those name. Triton's own are left out."""
    found: dict[int, Any] = {}
    for function in roots:
        if not isinstance(function, jit.JITFunction) or id(function) in found:
            continue
        if found and str(function.__module__).startswith("triton.language"):
            continue
        found[id(function)] = function
        names = function.fn.__code__.co_names
        scopes = [function.fn.__globals__]
        roots.extend(inspect.getclosurevars(function.fn).nonlocals.values())
        for scope in scopes:
            for value in (scope[name] for name in names if name in scope):
                if not isinstance(value, ModuleType):
                    roots.append(value)
                elif all(vars(value) is not known for known in scopes):
                    scopes.append(vars(value))
    return list(found.values())


def _show(launches: Sequence[Launch], arguments: tuple[Any, ...]) -> None:
    for watcher in _watchers:
        watcher(launches, arguments)


def get_running() -> Launch | None:
    """The call of `JITFunction.run` that is under way."""
    return _running.get()


def _run_kernel(stock: Any, function: Any, /, *values: Any, **named: Any) -> Any:
    others = {*function.arg_names, *_RUN_KEYWORDS}
    options = {name: value for name, value in named.items() if name not in others}
    options["debug"] = bool(options.get("debug", function.debug) or knobs.runtime.debug)
    launch, arguments = Launch(options, values=values, named=named), (*values, *named.values())
    token = _running.set(launch)
    try:
        if isinstance(kernel := stock(function, *values, **named), compiler.CompiledKernel):
            launch.source, launch.target, launch.kernel = kernel.src, kernel.metadata.target, kernel
            # A warm-up is only a launch if the program goes on to load its kernel.
            if named["warmup"] and _candidates.get() is None and kernel.module is None:
                kernel.flagtree_warmup = [launch], arguments
        return kernel
    finally:
        _running.reset(token)
        if launch.source and (candidates := _candidates.get()) is not None:
            candidates[launch.key] = launch
        elif launch.source and not named["warmup"]:
            _show([launch], arguments)


def _compile(
    stock: Any, function: Any, key: str, types: Any, device: Any, constants: Any, options: Any,
    attrs: Any, warmup: bool,
) -> Any:  # fmt: skip
    _record_functions()
    # Other chips may take a kernel that this one refuses.
    if launch := _running.get():
        launch.source = function.ASTSource(function, types, constants, attrs)
    if _is_listing.get():
        return None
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
    configs, token = tuner.prune_configs(named), _is_listing.set(True)
    for config in configs:
        with contextlib.suppress(Exception):
            tuner.fn.run(*values, **named | {"warmup": True}, **config.all_kwargs())
    _is_listing.reset(token)
    tuner.nargs = None


def _replace_call(launch: Launch, values: tuple[Any, ...], named: dict[str, Any]) -> Launch:
    changed = copy.copy(launch)
    changed.values, changed.named = values, named
    return changed


def _run_tuner(stock: Any, self: Any, /, *values: Any, **named: Any) -> Any:
    """While watchers run, `is_autotuner_running` finds the autotuner here by the name `self`."""
    if not _watchers:
        return stock(self, *values, **named)
    candidates: dict[str, Launch] = {}
    groups = vars(self).setdefault("flagtree_groups", {})
    token, choices = _candidates.set(candidates), len(self.cache)
    try:
        return stock(self, *values, **named)
    finally:
        # Another chip may take a configuration that has not run: Triton may remember its choice,
        # or the active backend may ignore the difference.
        if _wants_all and 0 < len(candidates) < len(self.configs):
            key, *others = candidates
            if key in groups and not others and len(self.cache) == choices:
                candidates = {
                    name: _replace_call(each, values, named | each.named)
                    for name, each in groups[key].items()
                }
            else:
                _warm_up_configs(self, values, named)
        _candidates.reset(token)
        # What is kept must not hold the program's tensors.
        group = {
            key: _replace_call(each, (), {k: v for k, v in each.named.items() if k not in named})
            for key, each in candidates.items()
        }
        groups.update(dict.fromkeys(group, group))
        if candidates:
            _show(list(candidates.values()), (*values, *named.values()))


def _load(stock: Any, kernel: Any) -> None:
    # torch.compile, and others that launch a compiled kernel, never call `run`.
    warmup = vars(kernel).pop("flagtree_warmup", None)
    is_seen = _running.get() or _candidates.get() is not None
    if kernel.module is None and not is_seen and hasattr(kernel.src, "fn"):
        if kernel.src.fn.fn is None:
            raise BackendError(
                f"{kernel.name} came from a worker of torch.compile without its source, "
                "and cannot be examined: leave the option compile_threads at 1"
            )
        _show(*warmup or ([recover_launch(kernel)], ()))
    stock(kernel)


def recover_launch(kernel: Any) -> Launch:
    """An option that has this backend's default is taken for one that was not given."""
    metadata = kernel.metadata
    defaults = compiler.make_backend(metadata.target).parse_options({})
    names = "num_warps", "num_stages", "num_ctas", "debug"
    given = [name for name in names if getattr(metadata, name) != getattr(defaults, name)]
    return Launch({name: getattr(metadata, name) for name in given}, kernel.src, metadata.target)


@functools.cache
def install() -> None:
    wrap(jit.JITFunction, "run", _run_kernel)
    wrap(jit.JITFunction, "_do_compile", _compile)
    wrap(autotuner.Autotuner, "run", _run_tuner)
    wrap(compiler.CompiledKernel, "_init_handles", _load)


def watch_launches(watcher: Watcher, wants_all: bool = True) -> None:
    global _wants_all
    _wants_all |= wants_all
    install()
    _watchers.append(watcher)
