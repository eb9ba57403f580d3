"""Block pointers where stock Triton has none: from 3.9 on, and with sizes not a power of two."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import triton.language as tl
from triton.language import core

from flagtree import triton_compat
from flagtree_ascend.language.padding import list_padded_axes

_PADDINGS = {"": 0, "zero": 0, "nan": math.nan}


def _list(given: Any) -> list[Any]:
    given = core._unwrap_if_constexpr(given)
    is_many = isinstance(given, Iterable) and not isinstance(given, tl.tensor)
    return [core._unwrap_if_constexpr(each) for each in (given if is_many else [given])]


@dataclass(frozen=True)
class BlockPointerType(core.base_type):  # type: ignore[misc]
    pointer: Any
    block_shape: tuple[int, ...]

    @property
    def element_ty(self) -> Any:
        return tl.block_type(self.pointer.element_ty, list(self.block_shape))

    def _list_parts(self) -> list[Any]:
        return [self.pointer, *[tl.int64] * (3 * len(self.block_shape))]

    def _flatten_ir_types(self, builder: Any, out: list[Any]) -> None:
        out += [part.to_ir(builder) for part in self._list_parts()]

    def _unflatten_ir(self, handles: list[Any], cursor: int) -> tuple[BlockPointer, int]:
        parts = list(map(tl.tensor, handles[cursor:], self._list_parts()))
        return BlockPointer(self, parts), cursor + len(parts)

    def mangle(self) -> str:
        return f"BP{self.pointer.mangle()}{self.element_ty.mangle()}"


class BlockPointer(core.base_value):  # type: ignore[misc]
    def __init__(self, kind: BlockPointerType, parts: list[Any]) -> None:
        """`parts` are the base, and then the tensor's shape, its strides and the offsets."""
        self.type = self.dtype = kind
        rank = len(kind.block_shape)
        self.parts, self.base = parts, parts[0]
        self.sizes, self.strides, self.offsets = (
            parts[start : start + rank] for start in range(1, len(parts), rank)
        )

    def _flatten_ir(self, handles: list[Any]) -> None:
        handles += [part.handle for part in self.parts]

    def _set_name(self, builder: Any, name: str) -> None:
        pass

    def advance(self, offsets: Any, _semantic: Any = None) -> BlockPointer:
        steps = _widen(offsets, len(self.offsets), "offsets", _semantic)
        moved = [
            _semantic.add(old, step, False) for old, step in zip(self.offsets, steps, strict=True)
        ]
        return BlockPointer(self.type, [self.base, *self.sizes, *self.strides, *moved])

    def locate(self, boundary_check: Any, semantic: Any) -> tuple[Any, Any]:
        """The tile of pointers, and its mask or None."""
        shape, checked = self.type.block_shape, _list(boundary_check)
        if not set(checked) <= set(range(len(shape))):
            raise ValueError(f"boundary_check={checked} names an axis that the block lacks")
        pointers, mask = self.base, None
        for axis, offset in enumerate(self.offsets):
            indices = semantic.cast(semantic.count_along(shape, axis), tl.int64)
            indices = semantic.add(indices, offset, False)
            pointers = semantic.add(
                pointers, semantic.mul(indices, self.strides[axis], False), False
            )
            if axis in checked:
                inside = semantic.and_(
                    semantic.greater_equal(indices, 0),
                    semantic.less_than(indices, self.sizes[axis]),
                )
                mask = inside if mask is None else semantic.and_(mask, inside)
        return pointers, mask

    def read(self, boundary_check: Any, padding_option: Any, semantic: Any, **hints: Any) -> Any:
        option = core._unwrap_if_constexpr(padding_option) or ""
        if option not in _PADDINGS or (option == "nan" and self.base.dtype.element_ty.is_int()):
            raise ValueError(f"padding_option={option!r} does not suit this block pointer")
        pointers, mask = self.locate(boundary_check, semantic)
        other = None if mask is None else _PADDINGS[option]
        return tl.load(pointers, mask, other, **hints, _semantic=semantic)

    def store(
        self, value: Any, boundary_check: Any = (), _semantic: Any = None, **hints: Any
    ) -> Any:
        pointers, mask = self.locate(boundary_check, _semantic)
        return tl.store(pointers, value, mask, **hints, _semantic=_semantic)


def _widen(given: Any, rank: int, name: str, semantic: Any) -> list[Any]:
    numbers = [semantic.to_tensor(each) for each in _list(given)]
    if len(numbers) != rank or any(n.type.is_block() or not n.dtype.is_int() for n in numbers):
        raise ValueError(f"a block pointer's {name} must be {rank} integer scalars")
    return [semantic.cast(number, tl.int64) for number in numbers]


def make_block_ptr(
    base: Any,
    shape: Any,
    strides: Any,
    offsets: Any,
    block_shape: Any,
    order: Any,
    _semantic: Any = None,
) -> Any:
    sizes = _list(block_shape)
    if not all(isinstance(size, int) for size in sizes):
        raise ValueError("a block pointer's block_shape must be constant integers")
    if triton_compat.release() < (3, 9) and not list_padded_axes(sizes):
        return tl.make_block_ptr(
            base, shape, strides, offsets, block_shape, order, _semantic=_semantic
        )
    if base.type.is_block() or not base.dtype.is_ptr():
        raise ValueError("a block pointer's base must be one pointer")
    parts = [base]
    for name, given in {"shape": shape, "strides": strides, "offsets": offsets}.items():
        parts += _widen(given, len(sizes), name, _semantic)
    return BlockPointer(BlockPointerType(base.dtype, tuple(sizes)), parts)


def advance(base: Any, offsets: Any, _semantic: Any = None) -> Any:
    if isinstance(base, BlockPointer):
        return base.advance(offsets, _semantic)
    return tl.advance(base, offsets, _semantic=_semantic)
