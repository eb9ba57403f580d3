"""The fork's loads and stores by a tile of indices, as ordinary masked ones."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import triton.language as tl
from triton.language import core

from flagtree_ascend.language.padding import get_shape


def _unwrap(numbers: Any, rank: int, name: str) -> list[Any]:
    unwrapped = [core._unwrap_if_constexpr(number) for number in numbers]
    if len(unwrapped) != rank:
        raise ValueError(f"{name} must have {rank} numbers, not {len(unwrapped)}")
    return unwrapped


def _locate(base: Any, indices: Sequence[Any], strides: Sequence[Any], semantic: Any) -> Any:
    for index, stride in zip(indices, strides, strict=True):
        base = semantic.add(
            base, semantic.mul(semantic.cast(index, tl.int64), stride, False), False
        )
    return base


def _lay_along(index: Any, rank: int, dim: int, semantic: Any) -> Any:
    sizes = [index.type.numel if axis == dim else 1 for axis in range(rank)]
    return semantic.reshape(index, sizes, False)


def _locate_region(
    base: Any,
    shape: Sequence[int],
    dim: int,
    index: Any,
    boundary: Any,
    strides: Any,
    ends: Any,
    starts: Any,
    counts_from_start: bool,
    semantic: Any,
) -> tuple[Any, Any]:
    """The pointers and the mask of a region that has `index` for its coordinates along `dim`."""
    rank = len(shape)
    starts, ends = _unwrap(starts, rank, "start_offset"), _unwrap(ends, rank, "end_offset")
    boundary = core._unwrap_if_constexpr(boundary)
    indices = [
        semantic.add(semantic.count_along(shape, axis), start, False)
        for axis, start in enumerate(starts)
    ]
    masks = [*map(semantic.less_than, indices, ends)]
    masks += [semantic.greater_equal(index, 0), semantic.less_than(index, boundary)]
    indices[dim] = semantic.add(index, starts[dim], False) if counts_from_start else index
    pointers = _locate(base, indices, _unwrap(strides, rank, "the strides"), semantic)
    return pointers, functools.reduce(semantic.and_, masks)


def gather_out_to_ub(
    src: Any,
    index: Any,
    index_boundary: Any,
    dim: Any,
    src_stride: Any,
    end_offset: Any,
    start_offset: Any,
    other: Any = None,
    _semantic: Any = None,
) -> Any:
    region = index_boundary, src_stride, end_offset, start_offset
    pointers, mask = _locate_region(
        src, get_shape(index), tl.constexpr(dim).value, index, *region, True, _semantic
    )
    return tl.load(pointers, mask, other, _semantic=_semantic)


def scatter_ub_to_out(
    ptr: Any,
    value: Any,
    index: Any,
    index_boundary: Any,
    dim: Any,
    dst_stride: Any,
    end_offset: Any,
    start_offset: Any,
    _semantic: Any = None,
) -> None:
    region = index_boundary, dst_stride, end_offset, start_offset
    pointers, mask = _locate_region(
        ptr, get_shape(index), tl.constexpr(dim).value, index, *region, True, _semantic
    )
    tl.store(pointers, value, mask, _semantic=_semantic)


def index_put(
    ptr: Any,
    index: Any,
    value: Any,
    dim: Any,
    index_boundary: Any,
    end_offset: Any,
    start_offset: Any,
    dst_stride: Any,
    _semantic: Any = None,
) -> None:
    shape, dim = get_shape(value), tl.constexpr(dim).value
    region = index_boundary, dst_stride, end_offset, start_offset
    index = _lay_along(index, len(shape), dim, _semantic)
    pointers, mask = _locate_region(ptr, shape, dim, index, *region, False, _semantic)
    tl.store(pointers, value, mask, _semantic=_semantic)


def index_select_simd(
    src: Any,
    dim: Any,
    index: Any,
    src_shape: Any,
    src_offset: Any,
    read_shape: Any,
    _semantic: Any = None,
) -> Any:
    """What lies past the end of the source, in another dimension than `dim`, reads as zero."""
    rank, dim = len(src_shape), tl.constexpr(dim).value
    sizes, starts = _unwrap(src_shape, rank, "src_shape"), _unwrap(src_offset, rank, "src_offset")
    shape = _unwrap(read_shape, rank, "read_shape")
    shape[dim] = index.type.numel
    indices, mask = [], None
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        if axis == dim:
            indices.append(_lay_along(index, rank, dim, _semantic))
            continue
        indices.append(_semantic.add(_semantic.count_along(shape, axis), start, False))
        inside = _semantic.less_than(indices[-1], size)
        mask = inside if mask is None else _semantic.and_(mask, inside)
    strides = [_semantic.full([], 1, tl.int64)]
    for size in reversed(sizes[1:]):
        strides.insert(0, _semantic.mul(strides[0], size, False))
    return tl.load(_locate(src, indices, strides, _semantic), mask, _semantic=_semantic)
