"""Notices when the program asks about its device, as its launches may then differ on a target."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from triton.runtime import driver

from flagtree._check.findings import TOOL
from flagtree._tools import folder

_TORCH_MODULE = "torch.cuda"
_TORCH_QUESTIONS = "get_device_capability get_device_name get_device_properties is_available"
_OURSELVES = "flagtree", "torch.", "triton."


@functools.cache
def _tell(place: str, question: str) -> None:
    folder.add_note(
        TOOL,
        f"{place}: the program uses {question}, so on a target it may launch other kernels. "
        "With --as, it sees that chip.",
    )


def _watch(question: str, stock: Any) -> Any:
    @functools.wraps(stock)
    def ask(*given: Any, **named: Any) -> Any:
        caller = sys._getframe(1)
        if not f"{caller.f_globals.get('__name__')}.".startswith(_OURSELVES):
            _tell(f"{caller.f_code.co_filename}:{caller.f_lineno}", question)
        return stock(*given, **named)

    return ask


def _watch_torch(module: ModuleType) -> None:
    for name in _TORCH_QUESTIONS.split():
        setattr(module, name, _watch(f"{_TORCH_MODULE}.{name}", getattr(module, name)))


class _AwaitingTorch:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec: Any = name == _TORCH_MODULE and PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            _watch_torch(module)

        spec.loader.exec_module = execute_and_watch
        return spec  # type: ignore[no-any-return]


def install() -> None:
    config: Any = type(driver)
    config.active = property(_watch("Triton's active driver", config.active.fget))
    if _TORCH_MODULE in sys.modules:
        _watch_torch(sys.modules[_TORCH_MODULE])
    else:
        sys.meta_path.insert(0, _AwaitingTorch)
