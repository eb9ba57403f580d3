"""Parts of tiles, and other orders of their elements."""

from __future__ import annotations

from typing import Any

import triton.language as tl
from triton.language import core, standard

from flagtree_ascend.language.padding import get_shape, relabel, round_up, with_padding


def _list_ranges(tile: Any, offsets: Any, sizes: Any, strides: Any) -> list[tuple[Any, int, int]]:
    """The offset, the size and the stride along each axis."""
    shape = get_shape(tile)
    parts = [[core._unwrap_if_constexpr(n) for n in part] for part in (offsets, sizes, strides)]
    if not shape or any(len(part) != len(shape) for part in parts):
        raise ValueError(f"a slice of a tile of shape {shape} needs {len(shape)} of each number")
    for whole, offset, size, stride in zip(shape, *parts, strict=True):
        if not (isinstance(size, int) and isinstance(stride, int) and size > 0 and stride >= 0):
            raise ValueError("a slice's sizes must be constant and positive, its strides constant")
        start = offset if isinstance(offset, int) else 0
        if not 0 <= start <= start + (size - 1) * stride < whole:
            raise ValueError(f"the slice does not lie within the tile of shape {shape}")
    return list(zip(*parts, strict=True))


def _to_index(offset: Any, semantic: Any) -> Any:
    return semantic.cast(semantic.to_tensor(offset), tl.int32)


def extract_slice(
    ful: Any, offsets: Any, sizes: Any, strides: Any, _semantic: Any = None, _generator: Any = None
) -> Any:
    for axis, (offset, size, stride) in enumerate(_list_ranges(ful, offsets, sizes, strides)):
        shape = get_shape(ful)
        if size != shape[axis] or stride == 0:
            shape[axis] = size
            steps = _semantic.mul(_semantic.count_along(shape, axis), stride, False)
            ful = _semantic.take(
                ful, _semantic.add(steps, _to_index(offset, _semantic), False), axis
            )
    return ful


def insert_slice(
    ful: Any,
    sub: Any,
    offsets: Any,
    sizes: Any,
    strides: Any,
    _semantic: Any = None,
    _generator: Any = None,
) -> Any:
    shape, ranges, mask = get_shape(ful), _list_ranges(ful, offsets, sizes, strides), None
    if get_shape(sub) != [size for _, size, _ in ranges] or sub.dtype != ful.dtype:
        raise ValueError(f"a tile of {sub.type} is no such slice of one of {ful.type}")
    for axis, (offset, size, stride) in enumerate(ranges):
        if stride == 0 and size > 1:
            raise ValueError("a slice with a stride of 0 cannot be inserted")
        if size == shape[axis]:
            continue
        stride = stride if size > 1 else 1
        past = _semantic.sub(
            _semantic.count_along(shape, axis), _to_index(offset, _semantic), False
        )
        inside = _semantic.and_(
            _semantic.greater_equal(past, 0), _semantic.less_than(past, size * stride)
        )
        if stride > 1:
            inside = _semantic.and_(inside, _semantic.equal(_semantic.mod(past, stride), 0))
            past = _semantic.floordiv(past, stride)
        sub = _semantic.take(sub, past, axis) if size > 1 else sub
        mask = inside if mask is None else _semantic.and_(mask, inside)
    return sub if mask is None else _semantic.where(mask, sub, ful)


def get_element(src: Any, indice: Any, _semantic: Any = None, _generator: Any = None) -> Any:
    ones = [1] * len(get_shape(src))
    element = extract_slice(src, indice, ones, ones, _semantic)
    return tl.reshape(element, [], _semantic=_semantic, _generator=_generator)


def flip(ptr: Any, dim: Any = -1, _semantic: Any = None, _generator: Any = None) -> Any:
    shape = get_shape(ptr)
    axis = core._wrap_axis(tl.constexpr(dim).value, len(shape))
    indices = _semantic.sub(shape[axis] - 1, _semantic.count_along(shape, axis), False)
    return _semantic.take(ptr, indices, axis)


def sort(
    ptr: Any, dim: Any = -1, descending: Any = False, _semantic: Any = None, _generator: Any = None
) -> Any:
    """Floats are sorted as integers, so that NaN is the greatest, and padding has its place."""
    shape, dtype = get_shape(ptr), ptr.dtype
    if core._wrap_axis(tl.constexpr(dim).value, len(shape)) != len(shape) - 1:
        raise ValueError("sort only sorts along the last dimension")
    keys = tl.core.get_int_dtype(dtype.primitive_bitwidth, True) if dtype.is_floating() else dtype
    least, greatest = keys.get_int_min_value(), keys.get_int_max_value()

    def order_bits(bits: Any) -> Any:
        return _semantic.where(_semantic.less_than(bits, 0), _semantic.xor_(bits, greatest), bits)

    if dtype.is_floating():
        bits = order_bits(_semantic.bitcast(ptr, keys))
        ptr = _semantic.where(_semantic.equal(ptr, ptr), bits, _semantic.full([], greatest, keys))
    ptr = with_padding(_semantic.fill_padding(ptr, least if descending else greatest))
    if round_up(shape)[-1] > 1:
        ptr = _generator.call_JitFunction(standard.sort, [ptr], {"descending": descending})
    ptr = relabel(ptr, shape)
    return _semantic.bitcast(order_bits(ptr), dtype) if dtype.is_floating() else ptr
