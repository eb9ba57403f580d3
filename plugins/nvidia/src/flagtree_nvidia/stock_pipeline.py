"""Triton's own passes from TTIR to TritonGPU IR, with our schedule in place of its pipeliner."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from flagtree import triton_compat
from flagtree_nvidia import stock_backend

_stock: Any = stock_backend.compiler

#: What our schedule replaces.
_SCHEDULERS = frozenset(
    f"add_{name}"
    for name in (
        "fuse_nested_loops", "hopper_warpspec", "assign_latencies", "schedule_loops", "pipeline",
        "prefetch",
    )
)  # fmt: skip
#: These lower descriptors that the schedule has left, and run after it.
_LOWERING = "add_tma_lowering"
_FIRST_AFTER = "add_fence_insertion"

#: A pass's name, and what adds it to a pass manager.
Pass = tuple[str, Callable[[Any], None]]


class _Recorder:
    """Stands in for a module of pass constructors, and lists the calls."""

    def __init__(self, module: ModuleType, passes: list[Pass]) -> None:
        self._module, self._passes = module, passes

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if isinstance(member, ModuleType):
            return _Recorder(member, self._passes)
        return lambda _, *given: self._passes.append((name, lambda to: member(to, *given)))


class _Inert:
    """Stands in for the module and the pass manager while the passes are listed."""

    def __getattr__(self, name: str) -> _Inert:
        return self

    def __call__(self, *arguments: object) -> _Inert:
        return self

    def __bool__(self) -> bool:
        return False


def _with_globals(function: Any, **replacements: object) -> Any:
    return FunctionType(function.__code__, function.__globals__ | replacements)


def _list_passes(options: Any, capability: int) -> list[Pass]:
    """Runs stock's stage on stand-ins, so that each release keeps its own passes."""
    passes: list[Pass] = []
    stage = _stock.CUDABackend.make_ttgir
    recorders = {name: _Recorder(getattr(_stock, name), passes) for name in ("passes", "nvidia")}
    _with_globals(stage, ir=_Inert(), **recorders)(_Inert(), {}, options, capability)
    return passes


def _run(module: Any, passes: Iterable[Pass]) -> None:
    manager = _stock.ir.pass_manager(module.context)
    manager.enable_debug()
    for _, add in passes:
        add(manager)
    manager.run(module, "make_ttgir")


def print_generic(module: Any) -> str:
    """Triton has no call for it, but MLIR prints an invalid module in the generic form."""
    kernel = module.get_function(triton_compat.kernel_name(module))
    # Only a module may have this. Our pass removes it.
    kernel.set_attr("ttg.target", _stock.ir.builder(module.context).get_unit_attr())
    return str(module)


def lower_around(module: Any, options: Any, capability: int, schedule: Callable[[str], str]) -> Any:
    """None if `schedule`, which takes and gives text, gives none. `module` is used up."""
    passes = [each for each in _list_passes(options, capability) if each[0] not in _SCHEDULERS]
    split = [name for name, _ in passes].index(_FIRST_AFTER)
    _run(module, (each for each in passes[:split] if each[0] != _LOWERING))
    if not (text := schedule(print_generic(module))):
        return None
    module = triton_compat.parse_ttir(text, like=module)
    _run(module, [*(each for each in passes if each[0] == _LOWERING), *passes[split:]])
    return module


def assemble(backend: Any, *arguments: Any) -> tuple[bytes, str]:
    """Stock's last stage. Also returns what ptxas said, which Triton only prints."""
    said = []

    def run(command: Any, **settings: Any) -> Any:
        result = subprocess.run(command, **settings)
        said.append(Path(settings["stderr"].name).read_text(errors="replace"))
        return result

    watched = SimpleNamespace(**vars(subprocess) | {"run": run})
    cubin = _with_globals(_stock.CUDABackend.make_cubin, subprocess=watched)(backend, *arguments)
    return cubin, "".join(said)
