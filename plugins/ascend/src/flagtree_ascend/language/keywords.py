"""Triton's own functions, with the keywords and the types that the fork adds to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.language import core, standard

from flagtree_ascend.language import folds
from flagtree_ascend.language.block_pointers import BlockPointer


def load(
    pointer: Any, *given: Any, care_padding: Any = True, _semantic: Any = None, **named: Any
) -> Any:
    """Masked lanes without `other` are zeros here, whatever `care_padding` says."""
    if not isinstance(pointer, BlockPointer):
        return tl.load(pointer, *given, **named, _semantic=_semantic)
    if given or any(
        core._unwrap_if_constexpr(named.pop(n, None)) is not None for n in ("mask", "other")
    ):
        raise ValueError("a load through a block pointer takes boundary_check, not a mask")
    edges = named.pop("boundary_check", ()), named.pop("padding_option", "")
    return pointer.read(*edges, _semantic, **named)


def store(pointer: Any, value: Any, *given: Any, _semantic: Any = None, **named: Any) -> Any:
    if not isinstance(pointer, BlockPointer):
        return tl.store(pointer, value, *given, **named, _semantic=_semantic)
    if given or core._unwrap_if_constexpr(named.pop("mask", None)) is not None:
        raise ValueError("a store through a block pointer takes boundary_check, not a mask")
    return pointer.store(value, _semantic=_semantic, **named)


def _saturate(value: Any, dtype: Any, semantic: Any) -> Any:
    """`value` as the nearest integer of `dtype` towards zero. NaN gives zero."""
    least, greatest = dtype.get_int_min_value(), dtype.get_int_max_value()
    if value.dtype.is_floating():
        value = value if value.dtype.is_fp64() else semantic.cast(value, tl.float32)
        # `greatest` may not be a float, but the power of two after it is.
        too_low = semantic.less_than(value, float(least))
        too_high = semantic.greater_equal(value, float(greatest + 1))
        value = semantic.where(semantic.equal(value, value), value, 0.0)
    else:
        too_low = semantic.less_than(value, max(least, value.dtype.get_int_min_value()))
        too_high = semantic.greater_than(value, min(greatest, value.dtype.get_int_max_value()))
    result = semantic.where(too_low, semantic.full([], least, dtype), semantic.cast(value, dtype))
    return semantic.where(too_high, semantic.full([], greatest, dtype), result)


def cast(
    input: Any,
    dtype: Any,
    fp_downcast_rounding: Any = None,
    bitcast: Any = False,
    overflow_mode: Any = None,
    _semantic: Any = None,
) -> Any:
    mode = core._unwrap_if_constexpr(overflow_mode)
    if mode not in (None, "trunc", "saturate"):
        raise ValueError(f"overflow_mode must be 'trunc' or 'saturate', not {mode!r}")
    if mode == "saturate" and not bitcast:
        value, element = _semantic.to_tensor(input), core._unwrap_if_constexpr(dtype).scalar
        if not element.is_int():
            raise ValueError(f"overflow_mode='saturate' needs an integer type, not {element}")
        if not (element.is_bool() or value.dtype.is_bool()):
            return _saturate(value, element, _semantic)
    return tl.cast(input, dtype, fp_downcast_rounding, bitcast, _semantic=_semantic)


def max_(
    input: Any,
    axis: Any = None,
    return_indices: Any = False,
    return_indices_tie_break_left: Any = True,
    keep_dims: Any = False,
    propagate_nan: Any = False,
    _semantic: Any = None,
    _generator: Any = None,
) -> Any:
    nan = core._unwrap_if_constexpr(propagate_nan)
    if not nan or nan == tl.PropagateNan.NONE or return_indices or not input.dtype.is_floating():
        given = [input, axis, return_indices, return_indices_tie_break_left, keep_dims]
        return _generator.call_JitFunction(standard.max, given, {})
    wide = input if input.dtype.is_fp64() else _semantic.cast(input, tl.float32)
    return folds.reduce(wide, axis, folds.maximum_or_nan, keep_dims, _semantic, _generator)


def cdiv(x: Any, div: Any, _semantic: Any = None, _generator: Any = None) -> Any:
    def is_float(value: Any) -> bool:
        if isinstance(value, tl.tensor):
            return bool(value.dtype.is_floating())
        return isinstance(core._unwrap_if_constexpr(value), float)

    if not (is_float(x) or is_float(div)):
        return _generator.call_JitFunction(standard.cdiv, [x, div], {})
    x, div = _semantic.to_tensor(x), _semantic.to_tensor(div)
    return _semantic.cast(ceil(_semantic.truediv(x, div), _semantic=_semantic), x.dtype)


def widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of floats that computes narrow ones, where Triton refuses them, in fp32."""

    def call(*given: Any, _semantic: Any = None, **named: Any) -> Any:
        def widen(value: Any) -> Any:
            return _semantic.cast(value, tl.float32) if _is_narrow(value) else value

        try:
            return function(*given, **named, _semantic=_semantic)
        except (KeyError, ValueError):
            floats = [value.dtype for value in (*given, *named.values()) if _is_float(value)]
            if not any(map(_is_narrow, (*given, *named.values()))):
                raise
        wide = {name: widen(value) for name, value in named.items()}
        result = function(*map(widen, given), **wide, _semantic=_semantic)
        is_uniform = len(set(floats)) == 1 and result.dtype.is_floating()
        return _semantic.cast(result, floats[0]) if is_uniform else result

    return call


def _is_float(value: Any) -> bool:
    return isinstance(value, tl.tensor) and bool(value.dtype.is_floating())


def _is_narrow(value: Any) -> bool:
    return _is_float(value) and value.dtype.primitive_bitwidth < 32


def ceil(x: Any, _semantic: Any = None) -> Any:
    x = _semantic.to_tensor(x)
    return x if x.dtype.is_int() else widened(tl.ceil)(x, _semantic=_semantic)
