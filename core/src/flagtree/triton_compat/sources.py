"""What Triton has specialised a kernel's source on, and sources with less of that."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton import compiler

_DIVISIBILITY = "tt.divisibility"
_GENERAL_INTEGER = "i32"


@dataclass(frozen=True)
class Leaf:
    """An argument, or a member of one that is a tuple."""

    path: tuple[int, ...]
    name: str
    #: Triton's name for its type, as if it were not specialised.
    kind: str
    constant: Any
    #: Whether it is an integer that Triton has made a constant because it is 1.
    is_one: bool
    divisor: int
    other_attributes: list[Any]


def _walk(kind: Any, path: tuple[int, ...], name: str) -> Iterator[tuple[Any, str, str]]:
    if not isinstance(kind, tuple):
        yield path, name, str(kind)
        return
    for index, member in enumerate(kind):
        field = f".{kind._fields[index]}" if hasattr(kind, "_fields") else f"[{index}]"
        yield from _walk(member, (*path, index), name + field)


def list_leaves(source: Any) -> list[Leaf]:
    leaves = []
    for index, parameter in enumerate(source.fn.params):
        whole = source.signature.get(parameter.name, "constexpr")
        for path, name, kind in _walk(whole, (index,), parameter.name):
            value, attributes = source.constants.get(path), source.attrs.get(path, ())
            is_free = kind == "constexpr" and not parameter.is_constexpr
            is_one = is_free and type(value) is int and value == 1
            # `triton.compile` takes a constant whatever the signature says.
            kind = _GENERAL_INTEGER if is_one else "constexpr" if path in source.constants else kind
            divisor = next((number for key, number in attributes if key == _DIVISIBILITY), 1)
            others = [list(each) for each in attributes if each[0] != _DIVISIBILITY]
            leaves.append(Leaf(path, name, kind, value, is_one, divisor, others))
    return leaves


def relax(source: Any, ones: Collection[str], divisible: Collection[str]) -> Any:
    """A source that is specialised only on the named leaves' being 1, or divisible."""
    leaves = list_leaves(source)
    freed = {leaf.path for leaf in leaves if leaf.is_one and leaf.name not in ones}

    def retype(kind: Any, path: tuple[int, ...]) -> Any:
        if not isinstance(kind, tuple):
            return _GENERAL_INTEGER if path in freed else kind
        members = (retype(member, (*path, index)) for index, member in enumerate(kind))
        return getattr(kind, "_make", tuple)(members)

    index = source.fn.arg_names.index
    signature = {name: retype(kind, (index(name),)) for name, kind in source.signature.items()}
    constants = {path: value for path, value in source.constants.items() if path not in freed}
    attributes = {
        leaf.path: source.attrs[leaf.path] if leaf.name in divisible else leaf.other_attributes
        for leaf in leaves
        if leaf.path in source.attrs
    }
    return type(source)(source.fn, signature, constants, attributes)


def open_kernel(source: Any, metadata: Path, binary: Path, digest: str) -> Any:
    """As from Triton's cache. The binary's suffix is the name of its stage."""
    files = {path.name: str(path) for path in (metadata, binary)}
    return compiler.CompiledKernel(source, files, digest)
