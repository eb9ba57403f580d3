"""Lets a backend take part in `kernel[grid](...)`, beyond what Triton's interface offers.

After `extend()`, these are used where the active driver or its compiler has them:

- `driver.tunes_quickly` makes the autotuner compile in threads, and time clear losers briefly.
- `compiler.specialize_options(options, arguments)` sees the launch that causes a compilation.
- `compiler.compile_for_launch(compile, device, source, ...)` carries that compilation out.
- `compiler.warm_up(kernel, device, arguments)` compiles what else launches of `kernel` may need.
- `compiler.launches_for_inductor` extends all that to torch.compile's templates.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

from triton import compiler, knobs
from triton.runtime import autotuner, driver, jit

from flagtree.triton_compat import autotuning, requests, switching, wide_offsets
from flagtree.triton_compat.releases import release
from flagtree.triton_compat.wrapping import wrap

_Kernel = jit.JITFunction


def _find_stock_run(wrapper: type) -> object:
    """None if the program has replaced it."""
    run = vars(wrapper)["run"]
    module = getattr(run, "__globals__", {}).get("__name__")
    return run if module in (wrapper.__module__, switching.__name__) else None


class LaunchPath:
    """What the SDK's dispatcher needs to know of Triton's own launch."""

    #: The oldest and the newest release whose launch the dispatcher follows. It sets them itself,
    #: unless it comes from an older SDK, which followed these. So never raise them here.
    releases = (3, 5), (3, 9)

    find_storage_size_function = staticmethod(wide_offsets.find_storage_size_function)
    is_large = staticmethod(wide_offsets.is_large)
    find_overflow = staticmethod(wide_offsets.find_overflow)

    def __init__(self, driver_class: type) -> None:
        self.drivers, self.driver_class = driver, driver_class
        self.run_kernel, self.run_tuner, self.run_heuristics = map(
            _find_stock_run, (_Kernel, autotuner.Autotuner, autotuner.Heuristics)
        )
        self.config_class = autotuner.Config
        self.config_options = ("num_warps", "num_ctas", "num_stages", "maxnreg", "ir_override")
        # With any switch or hook set, launches are left to Triton.
        switches = (
            (knobs.runtime, "debug"),
            (knobs.runtime, "add_stages_inspection_hook"),
            (knobs.compilation, "instrumentation_mode"),
            (knobs.compilation, "fpsan_homomorphic_casts"),
        )
        self.switches = tuple(place for place in switches if hasattr(*place))
        self.hooks = (knobs.runtime, "launch_enter_hook"), (knobs.runtime, "launch_exit_hook")

    @staticmethod
    def describe(kernel: Any) -> tuple[object, ...]:
        names = tuple(parameter.name for parameter in kernel.params)
        defaults = {each.name: each.default for each in kernel.params if each.has_default}
        kinds = "".join(
            "c" if each.is_constexpr else "n" if each.do_not_specialize else "s"
            for each in kernel.params
        )
        return names, {name: index for index, name in enumerate(names)}, defaults, kinds.encode()

    @staticmethod
    def remember(
        memories: dict[object, object],
        key: object,
        compiled: dict[str, Any],
        kernel: Any,
        find_native: Callable[[object], object],
    ) -> None:
        """Notes the kernel that Triton has just launched, if its launcher is a native one."""
        triton_key = next((name for name, each in compiled.items() if each is kernel), None)
        if triton_key is None or (native := find_native(kernel.run)) is None:
            return
        # The next launch with this key may fit in 32 bits.
        if getattr(kernel.metadata, "has_wide_offsets", False):
            return
        if any(
            each.kind is each.VAR_POSITIONAL for each in kernel.src.fn.signature.parameters.values()
        ):
            return
        # An option such as `extern_libs` cannot be hashed.
        with contextlib.suppress(TypeError):
            memories[key] = kernel, kernel.function, triton_key, native, kernel.run


def _flatten(kind: Any, value: Any, is_specialized: bool) -> Iterator[tuple[str, int | None]]:
    if isinstance(kind, tuple):
        for member, member_value in zip(kind, value, strict=True):
            yield from _flatten(member, member_value, is_specialized)
    elif kind != "constexpr":
        number = value.data_ptr() if hasattr(value, "data_ptr") else value
        yield kind, number if is_specialized and type(number) is int else None


def _list_numbers(kernel: Any, types: Any, values: Any) -> list[int | None] | None:
    """For each value that a launch passes, the integer or address that may be specialised on."""
    leaves = [
        leaf
        for each in kernel.params
        for leaf in _flatten(
            types[each.name],
            values[each.name],
            not (each.do_not_specialize or each.do_not_specialize_on_alignment),
        )
    ]
    # A descriptor becomes several arguments.
    if any("desc" in kind.lower() for kind, _ in leaves):
        return None
    return [number for _, number in leaves]


def _warm_up(function: Any, kernel: Any, values: Any, named: dict[str, Any]) -> None:
    device = driver.active.get_current_device()
    backend = function.device_caches[device][3]
    if hasattr(backend, "warm_up") and isinstance(kernel, compiler.CompiledKernel):
        numbers = _list_numbers(
            function, kernel.src.signature, wide_offsets.bind(function, values, named)
        )
        if numbers is not None:
            backend.warm_up(kernel, device, numbers)


def _pack_args(
    stock: Any, kernel: Any, backend: Any, keywords: Any, values: Any, *rest: Any
) -> Any:
    options, types, *others = stock(kernel, backend, keywords, values, *rest)
    if hasattr(backend, "specialize_options") and (
        (numbers := _list_numbers(kernel, types, values)) is not None
    ):
        options = backend.specialize_options(options, numbers)
    return options, types, *others


def find_compiler(backend: Any, device: Any, stock: Any = None) -> requests.Compile:
    """What compiles for a launch. Without a `device`, that is one with the target's chip."""
    if hasattr(backend, "compile_for_launch"):
        return functools.partial(backend.compile_for_launch, compiler.compile, device)
    return stock or compiler.compile  # type: ignore[no-any-return]


class _KernelOnDevice:
    """A kernel as one compilation sees it. Threads share the kernel, so it cannot hold a device."""

    def __init__(self, kernel: Any, backend: Any, device: Any) -> None:
        self._kernel = kernel
        self.compile = functools.partial(
            requests.ask, find_compiler(backend, device, kernel.compile), is_launch=True
        )
        self.ASTSource = lambda _, *signature: kernel.ASTSource(kernel, *signature)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)


def _do_compile(
    stock: Any, kernel: Any, key: str, types: Any, device: Any, constants: Any, options: Any,
    attrs: Any, warmup: bool,
) -> Any:  # fmt: skip
    _, _, target, backend, _ = kernel.device_caches[device]
    if hasattr(backend, "compile_for_launch") or requests.find_answerer():
        kernel = _KernelOnDevice(kernel, backend, device)
    if (jobs := autotuning.postponed.get()) is None:
        return stock(kernel, key, types, device, constants, options, attrs, warmup)
    source = kernel.ASTSource(kernel, types, constants, attrs)
    jobs.append(functools.partial(kernel.compile, source, target=target, options=vars(options)))
    return None


@functools.cache
def extend() -> None:
    wrap(_Kernel, "_pack_args", _pack_args)
    wrap(_Kernel, "_do_compile", _do_compile)
    switching.after_warm_up.append(_warm_up)


def dispatch_natively(driver_class: Any, make_dispatcher: Callable[[LaunchPath], Any]) -> None:
    """Under another driver, or a release that the plugin does not know, Triton itself launches."""
    path = LaunchPath(driver_class)
    dispatcher = make_dispatcher(path)
    oldest, newest = path.releases
    if not oldest <= release() <= newest:
        return
    driver_class.dispatcher = staticmethod(dispatcher)
    if driver._active is None:
        follow_driver(driver_class)


def follow_driver(active: Any) -> None:
    """Only one plugin's dispatcher can be installed."""
    if dispatcher := getattr(active, "dispatcher", None):
        jit.KernelInterface.__getitem__ = dispatcher


def label_source(source: Any, label: str) -> Any:
    """A copy that has folders of its own for dumps and overrides."""
    labelled = copy.copy(source)
    digest = hashlib.sha256(f"{type(source).hash(source)}-{label}".encode()).hexdigest()
    labelled.hash = functools.partial(str, digest)
    return labelled


def load(kernel: Any) -> Any:
    """Puts a compiled kernel on the current device, as its first launch would."""
    kernel._init_handles()
    return kernel


def compile_again(source: Any, **settings: Any) -> Any:
    """Compiles a kernel that has been compiled before, if it still means the same."""
    # A kernel from a worker of torch.compile has none.
    for (name, _), (value, scope) in (source.fn.used_global_vals or {}).items():
        if scope.get(name) != value:
            raise RuntimeError(
                f"Global variable {name} has changed since we compiled this kernel, "
                f"from {value} to {scope.get(name)}"
            )
    return compiler.compile(source, **settings)
