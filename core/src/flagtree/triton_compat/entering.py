"""Enters Triton's table of backends, in the middle of `import triton`."""

from __future__ import annotations

import sys
import threading
from collections import UserDict
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from flagtree._environment import requested_backend
from flagtree.triton_compat import additions, releases

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Protocol

    from flagtree.triton_compat.requests import Answerer

    class Core(additions.Plugins, Protocol):
        """What the entry point supplies, as the rest of core is built on this package."""

        def load_backends(self) -> dict[str, tuple[type, type]]: ...
        def start_tools(self) -> None: ...
        def find_bundle(self) -> Answerer | None: ...


_ENTRY_POINT = "flagtree"
_loading = threading.RLock()
_core: Core


def placeholder(base: type) -> type:
    """A subclass of `base` that Triton takes for a concrete one."""
    made = type("Placeholder", (base,), {})
    made.__abstractmethods__ = frozenset()  # type: ignore[attr-defined]
    return made


class _BackendTable(UserDict[str, Any]):
    """Stands in for `triton.backends.backends`, and loads the plugins when first read."""

    def __init__(self, stock: dict[str, Any]) -> None:
        self.stock = stock

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        if requested_backend() == "off":
            return self.stock
        entry = import_module("triton.backends").Backend
        # Two threads may get here at once.
        with _loading:
            if releases.is_supported():
                _extend_compiler()
            return {name: entry(*pair) for name, pair in _core.load_backends().items()}

    def copy(self) -> Any:
        return self.data.copy()


class _AwaitingFirstRead(ModuleType):
    """`triton.backends`, from our entry point until its finished table is first imported."""

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name != "backends":
            return found
        self.__class__ = ModuleType  # type: ignore[assignment]
        found.pop(_ENTRY_POINT, None)
        if requested_backend() != "off":
            found = self.backends = _BackendTable(found)
            sys.meta_path.insert(0, _AwaitingRuntime)
        return found


class _AwaitingRuntime:
    """Guards the driver, adds the plugins' names and starts the tools, as `import triton` ends."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "triton.testing":
            return None
        from importlib.util import find_spec

        sys.meta_path.remove(cls)
        import_module("flagtree.triton_compat.switching").install()
        additions.install(_core)
        if is_supported := releases.is_supported():
            import_module("flagtree.triton_compat.autotuning").install()
        _core.start_tools()
        if is_supported:
            import_module("flagtree.triton_compat.requests").install(_core.find_bundle)
        return find_spec(name)


def install(core: Core) -> None:
    """Called from our entry point, while Triton is still filling its table."""
    global _core
    _core = core
    module = sys.modules.get("triton.backends")
    if module is not None and "backends" not in vars(module):
        module.__class__ = _AwaitingFirstRead


def is_installed() -> bool:
    return isinstance(import_module("triton.backends").backends, _BackendTable)


def stock_backends() -> dict[str, tuple[Any, Any]]:
    """The compiler and driver classes that Triton found by itself, by name."""
    table = import_module("triton.backends").backends
    stock = table.stock if is_installed() else table
    return {name: (entry.compiler, entry.driver) for name, entry in stock.items()}


@cache
def _extend_compiler() -> None:
    from flagtree.triton_compat import (
        async_compile,
        compiled_target,
        late_stages,
        launching,
        omitted_constants,
    )
    from flagtree.triton_compat.checked_cache import CheckedCache

    compiler: Any = import_module("triton.compiler.compiler")
    stock_cache, stock_parse = compiler.get_cache_manager, compiler.parse

    def parse(path: str, stage: str, context: object) -> object:
        """Triton reads an override file only for the stages of its own backends."""
        parsed = stock_parse(path, stage, context)
        if parsed is not None:
            return parsed
        with open(path, "rb") as file:
            return file.read()

    compiler.get_cache_manager = lambda key: CheckedCache(stock_cache(key))
    compiler.parse = parse
    # Triton's Redis backend looks for its settings here, where Triton does not put them.
    knobs = import_module("triton.knobs")
    type(knobs.cache).redis = knobs.redis
    additions.extend_front_end()
    compiled_target.install()
    omitted_constants.install()
    async_compile.install()
    launching.extend()
    late_stages.install()
