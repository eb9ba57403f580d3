"""A digest of what a kernel means, which is the same wherever its source lies.

Triton's own key has line numbers, and lacks globals that are reached through a module or an object.
"""

from __future__ import annotations

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import triton.language as tl

#: Their functions are known by name. A bundle states Triton's release, and our language is fixed.
_OWN_PACKAGES = "triton.", "flagtree.", "flagtree_"
_MISSING = object()


def _read_chain(node: ast.AST) -> list[str]:
    """The names in `a.b.c`, or none."""
    if isinstance(node, ast.Attribute):
        return [*chain, node.attr] if (chain := _read_chain(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def _list_references(tree: ast.AST, scope: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    nodes = list(ast.walk(tree))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    owners = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    # A default is evaluated outside the function.
    defaults = (each for node in nodes if isinstance(node, ast.arguments) for each in node.defaults)
    outside = {id(node) for default in defaults for node in ast.walk(default)}
    for node in (each for each in nodes if isinstance(each, ast.Name | ast.Attribute)):
        if id(node) in owners or not (chain := _read_chain(node)):
            continue
        value = scope.get(chain[0], _MISSING)
        # Triton lets a kernel read a global constant, and assign to its name later.
        is_shadowed = chain[0] in assigned and not isinstance(value, tl.constexpr)
        if value is _MISSING or (
            id(node) not in outside and (chain[0] in parameters or is_shadowed)
        ):
            continue
        for name in chain[1:]:
            member = getattr(value, name, _MISSING)
            # What a method gives depends on its object.
            if member is _MISSING or hasattr(member, "__self__"):
                break
            value = member
        yield ".".join(chain), value


class _Describer:
    def __init__(self) -> None:
        self._seen: dict[int, str] = {}

    def describe(self, value: Any) -> str:
        if isinstance(value, tl.constexpr):
            return self.describe(value.value)
        if isinstance(value, tl.tuple | tuple | list):
            fields = getattr(value, "_fields", "")
            return f"{fields}({', '.join(map(self.describe, value))})"
        if isinstance(value, dict):
            return f"dict{self.describe(list(value.items()))}"
        if isinstance(value, set | frozenset):
            return f"set{sorted(map(self.describe, value))}"
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType | type) or hasattr(value, "raw_src"):
            return self._describe_code(value)
        return repr(value)

    def _describe_code(self, code: Any) -> str:
        if f"{code.__module__}.".startswith((*_OWN_PACKAGES, "builtins.")):
            return str(code.__name__)
        if id(code) not in self._seen:
            self._seen[id(code)] = code.__name__
            text = "\n".join(self._list_parts(code))
            self._seen[id(code)] += f"#{hashlib.sha256(text.encode()).hexdigest()[:32]}"
        return self._seen[id(code)]

    def _list_parts(self, code: Any) -> Iterator[str]:
        if isinstance(code, type):
            members = getattr(code, "hash_attrs", None) or [
                each for each in vars(code).values() if hasattr(each, "raw_src")
            ]
            fields = {name: str(kind) for name, kind in inspect.get_annotations(code).items()}
            yield self.describe([fields, getattr(code, "_field_defaults", {}), *members])
            return
        function = inspect.unwrap(getattr(code, "fn", code))
        try:
            tree = ast.parse(
                getattr(code, "src", "") or textwrap.dedent(inspect.getsource(function))
            )
        except (OSError, SyntaxError, TypeError):
            # This has an address, so no other process will find it in a bundle.
            yield repr(function)
            return
        yield f"{ast.unparse(tree)}{bool(getattr(code, 'noinline', False))}"
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        for name, value in sorted(dict(_list_references(tree, scope)).items()):
            yield f"{name}={self.describe(value)}"


def describe(value: Any) -> str:
    """Of a constant or a function. Two with the same description compile alike."""
    return _Describer().describe(value)


def describe_kernel(function: Any) -> str:
    """Remembered while Triton's own key stays. Asking for that makes Triton watch the globals."""
    key = function.cache_key
    if vars(function).get("flagtree_code", ("", ""))[0] != key:
        function.flagtree_code = key, describe(function)
    return str(function.flagtree_code[1])
