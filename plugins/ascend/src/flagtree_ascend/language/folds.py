"""Reductions and scans of padded tiles."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from triton.language import core, standard

from flagtree_ascend.language.padding import (
    get_shape,
    is_padded,
    list_padded_axes,
    relabel,
    with_padding,
)


@triton.jit  # type: ignore[untyped-decorator]
def maximum_or_nan(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.maximum(x, y, propagate_nan=tl.PropagateNan.ALL)


@triton.jit  # type: ignore[untyped-decorator]
def minimum_or_nan(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL)


def _find_neutral(combiner: Any, dtype: Any) -> float | None:
    """What leaves any element as it is, under one of Triton's own combiners."""
    is_float = dtype.is_floating()
    if combiner in (standard._sum_combine, standard._xor_combine, standard._or_combine):
        return -0.0 if is_float else 0
    if combiner is standard._prod_combine:
        return 1
    is_max = combiner in (standard._elementwise_max, maximum_or_nan)
    if dtype.is_bool() or not (is_max or combiner in (standard._elementwise_min, minimum_or_nan)):
        return None
    if is_float and combiner in (maximum_or_nan, minimum_or_nan):
        return -math.inf if is_max else math.inf
    if is_float:
        return math.nan
    return int(dtype.get_int_min_value() if is_max else dtype.get_int_max_value())


def _skipping_padding(semantic: Any, generator: Any) -> Any:
    """Stands in for the generator, and calls a combiner on values that end in a flag.

    The flag is false for padding, and the result is then the other side.
    """

    def call(combiner: Any, arguments: Sequence[Any], kwargs: Any) -> list[Any]:
        half = len(arguments) // 2
        *left, has_left = arguments[:half]
        *right, has_right = arguments[half:]
        both = generator.call_JitFunction(combiner, [*left, *right], kwargs)
        results = [
            semantic.where(has_left, semantic.where(has_right, combined, first), second)
            for combined, first, second in zip(_list_tiles(both), left, right, strict=True)
        ]
        return [*results, semantic.or_(has_left, has_right)]

    return SimpleNamespace(call_JitFunction=call)


def _list_tiles(given: Any) -> list[Any]:
    return [given] if isinstance(given, tl.tensor) else list(given)


def _fold(
    run: Callable[[tuple[Any, ...], Any], Any],
    given: Any,
    axes: Sequence[int],
    combiner: Any,
    shape_of_result: Sequence[int],
    semantic: Any,
    generator: Any,
) -> Any:
    """Calls `run(tiles, generator)` on tiles whose padding along `axes` cannot change a result."""
    tiles = _list_tiles(given)
    shape = get_shape(tiles[0])
    if any(get_shape(tile) != shape for tile in tiles):
        raise ValueError("all inputs of a reduction or a scan must have the same shape")
    if semantic.builder.options.debug:
        # A combiner may assert, also on overflow.
        tiles = [semantic.repeat_edges(tile) for tile in tiles]
    count, neutral = len(tiles), _find_neutral(combiner, tiles[0].dtype)
    if neutral is not None:
        tiles = [semantic.fill_padding(tile, neutral, axes) for tile in tiles]
    elif set(axes) & set(list_padded_axes(shape)):
        tiles.append(semantic.mask_padding(None, shape, axes))
        generator = _skipping_padding(semantic, generator)
    padded = list(run(tuple(map(with_padding, tiles)), generator))[:count]
    results = tuple(relabel(result, shape_of_result) for result in padded)
    return results[0] if isinstance(given, tl.tensor) else results


def reduce(
    input: Any,
    axis: Any,
    combine_fn: Any,
    keep_dims: Any = False,
    _semantic: Any = None,
    _generator: Any = None,
) -> Any:
    def run(tiles: Any, generator: Any) -> Any:
        return core.reduce(
            tiles, axis, combine_fn, keep_dims, _semantic=_semantic, _generator=generator
        )

    first = _list_tiles(input)[0]
    if not is_padded(first):
        return run(input, _generator)
    shape, axis = get_shape(first), core._unwrap_if_constexpr(axis)
    axes = range(len(shape)) if axis is None else [core._wrap_axis(axis, len(shape))]
    kept = [
        1 if dim in axes else size for dim, size in enumerate(shape) if keep_dims or dim not in axes
    ]
    return _fold(
        run, input, axes, core._unwrap_if_constexpr(combine_fn), kept, _semantic, _generator
    )


def reduce_with_indices(
    input: Any,
    axis: Any,
    combine_fn: Any,
    keep_dims: Any = False,
    _semantic: Any = None,
    _generator: Any = None,
) -> Any:
    named = {"keep_dims": keep_dims, "_semantic": _semantic, "_generator": _generator}
    if not is_padded(input):
        return core._reduce_with_indices(input, axis, combine_fn, **named)
    shape = get_shape(input)
    dim = core._wrap_axis(tl.constexpr(axis).value, len(shape))
    indices = _semantic.count_along(shape, dim)
    indices = _semantic.broadcast_impl_shape(indices, shape)
    if input.dtype.is_bool():
        return reduce((input, indices), axis, combine_fn, **named)
    # Only tl.max and tl.min come here. Two plain reductions need no flag for the padding.
    is_max = core._unwrap_if_constexpr(combine_fn).__name__.startswith("_argmax")
    extreme = reduce(input, axis, maximum_or_nan if is_max else minimum_or_nan, **named)
    spread = extreme
    if not core._unwrap_if_constexpr(keep_dims):
        spread = _semantic.expand_dims(extreme, dim)
    is_best = _semantic.equal(input, spread)
    is_best = _semantic.or_(is_best, _semantic.not_(_semantic.equal(input, input)))
    candidates = _semantic.where(is_best, indices, _semantic.to_tensor(shape[dim]))
    return extreme, reduce(candidates, axis, standard._elementwise_min, **named)


def associative_scan(
    input: Any,
    axis: Any,
    combine_fn: Any,
    reverse: Any = False,
    _semantic: Any = None,
    _generator: Any = None,
) -> Any:
    def run(tiles: Any, generator: Any) -> Any:
        return core.associative_scan(
            tiles, axis, combine_fn, reverse, _semantic=_semantic, _generator=generator
        )

    first = _list_tiles(input)[0]
    if not is_padded(first):
        return run(input, _generator)
    shape = get_shape(first)
    # Going forward, the padding comes after every element.
    axes = [core._wrap_axis(tl.constexpr(axis).value, len(shape))] if reverse else []
    return _fold(
        run, input, axes, core._unwrap_if_constexpr(combine_fn), shape, _semantic, _generator
    )
