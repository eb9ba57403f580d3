"""Tiles whose sizes are not powers of two, which Triton's IR does not have.

A tile's Python type has the sizes that the kernel wrote, and its IR has each size rounded up to a
power of two. The added lanes, its padding, hold any values. Elementwise operations compute them
like the others. Every operation that could let them reach a result is overridden here or in
`folds.py`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import triton.language as tl
from triton.language.semantic import TritonSemantic


def round_up(shape: Iterable[Any]) -> list[int]:
    return [1 << (int(tl.constexpr(size).value) - 1).bit_length() for size in shape]


def get_shape(value: Any) -> list[int]:
    """Empty for anything but a tile."""
    is_tile = isinstance(value, tl.tensor) and value.type.is_block()
    return list(value.type.shape) if is_tile else []


def list_padded_axes(shape: Sequence[int]) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size & (size - 1)]


def is_padded(value: Any) -> bool:
    return bool(list_padded_axes(get_shape(value)))


def relabel(value: Any, shape: Sequence[int]) -> Any:
    """The same IR, as a tile of other sizes that round up alike."""
    return tl.tensor(value.handle, tl.block_type(value.dtype, list(shape))) if shape else value


def with_padding(value: Any) -> Any:
    """`value` as the tile that its IR is."""
    return relabel(value, round_up(get_shape(value))) if is_padded(value) else value


def _lie_alike(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether each element has the same row-major place among the padding of both shapes."""

    def list_gaps(shape: Sequence[int]) -> list[tuple[int, int]]:
        """Padding follows every so many elements, and fills that many lanes up."""
        padded = list_padded_axes(shape)
        return [(math.prod(shape[axis:]), math.prod(round_up(shape[axis:]))) for axis in padded]

    return list_gaps(first) == list_gaps(second)


def _refusing_padding(name: str, what: str) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any, **named: Any) -> Any:
        if any(map(is_padded, (*arguments, *named.values()))):
            raise ValueError(f"{what} needs tiles whose sizes are powers of two")
        return getattr(TritonSemantic, name)(self, *arguments, **named)

    return method


class PaddedSemantic(TritonSemantic):  # type: ignore[misc]
    def __init__(self, builder: Any) -> None:
        super().__init__(builder)
        kind = type(builder)
        builder.get_block_ty = lambda element, shape: kind.get_block_ty(
            builder, element, round_up(shape)
        )
        builder.create_broadcast = lambda tile, shape: kind.create_broadcast(
            builder, tile, round_up(shape)
        )

    # What the overrides share.

    def count_along(self, shape: Sequence[int], axis: int) -> Any:
        """Each lane's index along `axis`, with the other sizes 1. It goes on in the padding."""
        indices = self.arange(0, shape[axis])
        for other in range(len(shape)):
            indices = indices if other == axis else self.expand_dims(indices, other)
        return indices

    def mask_padding(
        self, mask: Any, shape: Sequence[int], axes: Iterable[int] | None = None
    ) -> Any:
        """`mask`, which may be None, and false in the padding of `axes`, or of all."""
        for axis in list_padded_axes(shape):
            if axes is None or axis in axes:
                inside = self.less_than(self.count_along(shape, axis), shape[axis])
                mask = inside if mask is None else self.and_(self.to_tensor(mask), inside)
        return mask if mask is None else self.broadcast_impl_shape(self.to_tensor(mask), shape)

    def fill_padding(self, tile: Any, number: float, axes: Iterable[int] | None = None) -> Any:
        inside = self.mask_padding(None, get_shape(tile), axes)
        if inside is None:
            return tile
        filler = self.full(get_shape(tile), number, tile.dtype)
        return tl.tensor(
            self.builder.create_select(inside.handle, tile.handle, filler.handle), tile.type
        )

    def take(self, tile: Any, indices: Any, axis: int) -> Any:
        """`tl.gather` of any type, with the same `indices` for all the other axes."""
        if tile.dtype.is_ptr():
            return self.cast(self.take(self.cast(tile, tl.int64), indices, axis), tile.dtype)
        shape = get_shape(tile)
        shape[axis] = get_shape(indices)[axis]
        return self.gather(tile, self.broadcast_impl_shape(indices, shape), axis)

    def repeat_edges(self, tile: Any) -> Any:
        """`tile` with copies of its own elements as its padding."""
        shape = get_shape(tile)
        for axis in list_padded_axes(shape):
            indices = self.count_along(shape, axis)
            tile = self.take(
                tile, self.where(self.less_than(indices, shape[axis]), indices, 0), axis
            )
        return tile

    def _mask_access(self, pointers: Any, mask: Any, *values: Any) -> Any:
        tiles = [each for each in (pointers, mask, *values) if get_shape(each)]
        if not any(map(is_padded, tiles)):
            return mask
        shape = get_shape(functools.reduce(lambda x, y: self.broadcast_impl_value(x, y)[0], tiles))
        return self.mask_padding(mask, shape)

    # Shapes.

    def arange(self, start: int, end: int, **named: Any) -> Any:
        if not (isinstance(start, int) and isinstance(end, int) and start < end):
            return super().arange(start, end, **named)
        (size,) = round_up([end - start])
        return relabel(super().arange(start, start + size, **named), [end - start])

    def reshape(self, input: Any, dst_shape: Sequence[int], can_reorder: bool) -> Any:
        source, target = get_shape(input), [int(size) for size in dst_shape]
        if math.prod(source) != math.prod(target) or not list_padded_axes(source):
            return super().reshape(input, dst_shape, can_reorder)
        tile = with_padding(input)
        if not _lie_alike(source, target):
            flat = super().reshape(tile, [math.prod(round_up(source))], False)
            tile = self.take(flat, self._find_places(source, target), 0)
        return relabel(super().reshape(tile, round_up(target), False), target)

    def _find_places(self, source: Sequence[int], target: Sequence[int]) -> Any:
        """For each lane of the flattened `target`, that of `source`. Both count their padding."""

        def convert(flat: Any, old: Sequence[int], new: Sequence[int]) -> Any:
            total = self.full(get_shape(flat), 0, tl.int32)
            for axis, size in enumerate(old):
                index = self.mod(self.floordiv(flat, math.prod(old[axis + 1 :])), size)
                total = self.add(total, self.mul(index, math.prod(new[axis + 1 :]), False), False)
            return total

        lanes = self.arange(0, math.prod(round_up(target)))
        return convert(convert(lanes, round_up(target), target), source, round_up(source))

    def cat(self, lhs: Any, rhs: Any, can_reorder: bool) -> Any:
        if not is_padded(lhs) or len(get_shape(lhs)) != 1:
            return super().cat(lhs, rhs, can_reorder)
        halves = self.permute(self.join(lhs, rhs), (1, 0))
        return self.reshape(halves, [halves.type.numel], False)

    # Memory.

    def load(self, ptr: Any, mask: Any, other: Any, *rest: Any) -> Any:
        # Triton refuses `other` without a mask.
        if mask is not None or other is None:
            mask = self._mask_access(ptr, mask, other)
        return super().load(ptr, mask, other, *rest)

    def store(self, ptr: Any, val: Any, mask: Any, *rest: Any) -> Any:
        return super().store(ptr, val, self._mask_access(ptr, mask), *rest)

    def atom_red_typechecking_impl(self, ptr: Any, val: Any, mask: Any, op: str) -> Any:
        return super().atom_red_typechecking_impl(ptr, val, self._mask_access(ptr, mask), op)

    def atomic_load(self, ptr: Any, mask: Any, *rest: Any) -> Any:
        return super().atomic_load(ptr, self._mask_access(ptr, mask), *rest)

    def atomic_store(self, ptr: Any, val: Any, mask: Any, *rest: Any) -> Any:
        return super().atomic_store(ptr, val, self._mask_access(ptr, mask), *rest)

    def atomic_cas(self, ptr: Any, cmp: Any, val: Any, *rest: Any) -> Any:
        """It has no mask, so the padding swaps a zero for a zero at some valid address."""
        cmp, val = self.fill_padding(cmp, 0), self.fill_padding(val, 0)
        return super().atomic_cas(self.repeat_edges(ptr), cmp, val, *rest)

    def make_tensor_descriptor(
        self, base: Any, shape: Any, strides: Any, block_shape: Any, *rest: Any
    ) -> Any:
        if round_up(block_shape) != [tl.constexpr(size).value for size in block_shape]:
            raise ValueError("a tensor descriptor needs a block whose sizes are powers of two")
        return super().make_tensor_descriptor(base, shape, strides, block_shape, *rest)

    atomic_poll = _refusing_padding("atomic_poll", "tl.atomic_poll")
    descriptor_gather = _refusing_padding("descriptor_gather", "a descriptor's gather")
    descriptor_scatter = _refusing_padding("descriptor_scatter", "a descriptor's scatter")

    # Operations that combine lanes, or have effects.

    def dot(self, lhs: Any, rhs: Any, *rest: Any) -> Any:
        rank = len(get_shape(lhs))
        lhs, rhs = self.fill_padding(lhs, 0, [rank - 1]), self.fill_padding(rhs, 0, [rank - 2])
        return super().dot(lhs, rhs, *rest)

    def dot_scaled(
        self, lhs: Any, lhs_scale: Any, lhs_format: Any, rhs: Any, rhs_scale: Any, *rest: Any
    ) -> Any:
        lhs, lhs_scale, rhs, rhs_scale = (
            self.fill_padding(tile, 0) for tile in (lhs, lhs_scale, rhs, rhs_scale)
        )
        return super().dot_scaled(lhs, lhs_scale, lhs_format, rhs, rhs_scale, *rest)

    def histogram(self, input: Any, num_bins: int, mask: Any) -> Any:
        (bins,) = round_up([num_bins])
        return relabel(super().histogram(input, bins, self._mask_access(input, mask)), [num_bins])

    def map_elementwise(self, inputs: Sequence[Any], *rest: Any) -> Any:
        """Its function may assert or loop, so it only sees values that the kernel has."""
        return super().map_elementwise([self.repeat_edges(tile) for tile in inputs], *rest)

    def device_assert(self, cond: Any, msg: str, mask: Any) -> Any:
        if self.builder.options.debug:
            mask = self._mask_access(cond, mask)
        return super().device_assert(cond, msg, mask)

    def device_print(self, prefix: str, args: Sequence[Any], hex: bool) -> Any:
        shown = [tile if tile.dtype.is_ptr() else self.fill_padding(tile, 0) for tile in args]
        return super().device_print(prefix, shown, hex)
