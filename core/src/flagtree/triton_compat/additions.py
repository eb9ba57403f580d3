"""The modules and attributes that plugins add to Triton, and their changes to its front end."""

from __future__ import annotations

import functools
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from flagtree.triton_compat.wrapping import wrap

if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.machinery import ModuleSpec
    from typing import Protocol

    from flagtree.plugin import Plugin

    class Plugins(Protocol):
        def load_plugins(self) -> Iterable[Plugin]: ...
        def may_be_stock(self) -> bool: ...


EXTRA = "triton.language.extra"
MATH = "triton.language.math"
#: Among a backend's code generation functions, those that change a new code generator.
EXTENSIONS = "flagtree_extensions"
_core: Plugins


def libdevice() -> ModuleType:
    """The libdevice of every backend: the SDK lowers the `__nv_` functions that it calls."""
    return import_module(f"{EXTRA}.cuda.libdevice")


def _look_up(name: str) -> str | None:
    """What a plugin's language has for `name`: empty for a package above its names, or None."""
    languages = [plugin.language for plugin in _core.load_plugins() if plugin.language]
    names = {new: ours for language in languages for new, ours in language.names.items()}
    is_known = name in names or any(new.startswith(f"{name}.") for new in names)
    return names.get(name, "") if is_known and not _core.may_be_stock() else None


class Finder:
    """Comes last among the finders, so it is only asked for what Triton lacks."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("triton."):
            return None
        from importlib.machinery import ModuleSpec, PathFinder

        ours = _look_up(name)
        if ours is not None and ":" not in ours:
            return ModuleSpec(name, cls, loader_state=ours, is_package=not ours)  # type: ignore[arg-type]
        if name.rpartition(".")[0] != EXTRA:
            return None
        folders = [plugin.language_extras for plugin in _core.load_plugins()]
        return PathFinder.find_spec(name, [str(folder) for folder in folders if folder])

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        pass

    @staticmethod
    def exec_module(module: Any) -> None:
        if ours := module.__spec__.loader_state:
            sys.modules[module.__name__] = import_module(ours)
        else:
            open_module(module.__name__)


def _find_attribute(module: str, name: str) -> Any:
    path = f"{module}.{name}"
    # Python itself asks modules for dunders, also while Triton is being imported.
    if not name.startswith("_") and _is_triton_imported():
        if module == MATH and any(name in each.math_extras for each in _core.load_plugins()):
            return getattr(libdevice(), name)
        if Finder.find_spec(path):
            return import_module(path)
        if ours := _look_up(path):
            owner, _, attribute = ours.partition(":")
            return getattr(import_module(owner), attribute)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _is_triton_imported() -> bool:
    """`from . import x` asks a package for `x` first, and plugins need all of Triton."""
    return "testing" in vars(sys.modules["triton"])


def open_module(name: str) -> None:
    vars(sys.modules[name])["__getattr__"] = functools.partial(_find_attribute, name)


def install(core: Plugins) -> None:
    """Called as `import triton` ends."""
    global _core
    _core = core
    sys.meta_path.append(Finder)
    # Python only looks for modules beneath one that has a path.
    vars(sys.modules["triton._C.libtriton"]).setdefault("__path__", [])
    for name in ("triton.language", MATH, EXTRA, "triton.compiler.errors"):
        if name in sys.modules:
            open_module(name)


def _extend_generator(stock: Any, generator: Any, *given: Any, **named: Any) -> None:
    stock(generator, *given, **named)
    builder = generator.builder
    # torch_npu's Inductor calls the front end itself, and passes none.
    if not builder.codegen_fns and hasattr(builder.options, "_list_codegen_functions"):
        builder.codegen_fns = builder.options._list_codegen_functions()
    for extend in builder.codegen_fns.get(EXTENSIONS, ()):
        extend(generator)


def extend_front_end() -> None:
    # Programs for forks without Gluon put empty modules in its place. Triton's compiler needs it.
    for name, module in list(sys.modules.items()):
        if name.startswith("triton.experimental.gluon") and module and not module.__spec__:
            del sys.modules[name]
    generator = import_module("triton.compiler.code_generator").CodeGenerator
    wrap(generator, "__init__", _extend_generator)
