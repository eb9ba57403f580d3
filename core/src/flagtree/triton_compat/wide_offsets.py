"""Runs a variant with 64-bit offsets where a launch's sizes would overflow 32 bits.

Only a launch with a large tensor gets here. Its kernel is compiled with marks on its arguments, for
which the SDK's `widen-offsets` pass records formulas. Those then decide for each launch.
"""

from __future__ import annotations

import ctypes
import functools
import logging
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from triton.runtime import driver, jit

from flagtree.triton_compat import intervals, sources
from flagtree.triton_compat.wrapping import wrap

#: A launch option, which only this file sees: the large tensors, and whether to widen.
_OPTION = "flagtree_large_tensors"
#: Attributes of arguments: the place among a launch's values, and whether its offsets get 64 bits.
MARKS = PLACE_MARK, WIDEN_MARK = "tt.flagtree_argument", "tt.flagtree_widen"
_GREATEST = 2**31 - 1
_MOST_REMEMBERED = 256


def _flatten(values: Sequence[Any], path: tuple[int, ...] = ()) -> Iterator[tuple[Any, Any]]:
    for index, value in enumerate(values):
        if isinstance(value, tuple):
            yield from _flatten(value, (*path, index))
        else:
            yield (*path, index), value


def _unwrap(value: Any) -> Any:
    return value.base if isinstance(value, jit.TensorWrapper) else value


def is_large(value: Any) -> bool:
    """As the SDK's dispatcher decides it."""
    if isinstance(value, tuple):
        return any(map(is_large, value))
    get_storage = getattr(_unwrap(value), "untyped_storage", None)
    return get_storage is not None and get_storage().nbytes() > _GREATEST


def find_storage_size_function(kind: type) -> int:
    """For the dispatcher: the address of torch's stable C function, or 0 for another type."""
    if not hasattr(kind, "_cdata") or not hasattr(kind, "untyped_storage"):
        return 0
    import torch

    function = getattr(ctypes.CDLL(torch._C.__file__), "aoti_torch_get_storage_size", None)
    return ctypes.cast(function, ctypes.c_void_p).value or 0 if function else 0


def _pack_args(
    stock: Any, kernel: Any, backend: Any, keywords: Any, values: Any, *rest: Any
) -> Any:
    large, widens = keywords.pop(_OPTION, ((), False))
    options, types, constants, attributes = stock(kernel, backend, keywords, values, *rest)
    for index, (path, value) in enumerate(_flatten(tuple(values.values())) if large else ()):
        marks = [[PLACE_MARK, index]] * (index in large or isinstance(value, int))
        marks += [[WIDEN_MARK, 1]] * (index in large and widens)
        if marks and path not in constants:
            attributes[path] = [*attributes.get(path, ()), *marks]
    return options, types, constants, attributes


def unmark(source: Any) -> Any:
    """The source of the same launch with small tensors."""
    attributes = {
        path: [each for each in own if each[0] not in MARKS] for path, own in source.attrs.items()
    }
    return type(source)(source.fn, source.signature, source.constants, attributes)


def mark_all(source: Any) -> Any:
    """From a source without marks: it is checked, and widened, as if every tensor were large."""
    attributes, index = dict(source.attrs), 0
    for leaf in sources.list_leaves(source):
        if not leaf.is_one and leaf.kind[0] in "*iu":
            marks = [[PLACE_MARK, index], *[[WIDEN_MARK, 1]] * (leaf.kind[0] == "*")]
            attributes[leaf.path] = [*attributes.get(leaf.path, ()), *marks]
        index += len(list(_flatten([leaf.constant])))
    return type(source)(source.fn, source.signature, source.constants, attributes)


@functools.cache
def _install() -> None:
    wrap(jit.JITFunction, "_pack_args", _pack_args)


def _count_bytes_spanned(tensor: Any) -> int:
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return int(last * tensor.element_size())


def find_overflow(kernel: Any, grid: Sequence[int], arguments: Sequence[Any]) -> str:
    """The first line of a compiled kernel at which this launch may overflow, or nothing."""
    # A bundle has one binary with the checks for all of a kernel's binaries.
    metadata = getattr(kernel, "flagtree_checked", kernel).metadata
    checks = getattr(metadata, "offset_checks", None)
    if not checks:
        return ""
    if any(isinstance(each, tuple) for each in arguments):
        arguments = [value for _, value in _flatten(arguments)]
    formulas, sizes = metadata.offset_formulas, tuple(map(operator.index, grid))
    remembered = vars(kernel).setdefault("flagtree_overflows", {})
    key = sizes, *(each for each in arguments if isinstance(each, int))
    if (failing := remembered.get(key)) is None:
        bounds = intervals.evaluate(formulas, arguments, sizes)
        failing = [
            check
            for check in sorted(checks, key=operator.itemgetter("formula"))
            if max(~bounds[check["formula"]][0], bounds[check["formula"]][1]) > _GREATEST
        ]
        if len(remembered) >= _MOST_REMEMBERED:
            remembered.clear()
        remembered[key] = failing
    for check in failing:
        tensor = _unwrap(arguments[check["argument"]])
        if is_large(tensor) and _count_bytes_spanned(tensor) // check["unit_bytes"] > _GREATEST:
            return str(check["place"])
    return ""


@functools.cache
def _warn(place: str, name: str) -> None:
    logging.getLogger("flagtree").warning(
        "flagtree: %s: this launch of %s can overflow a 32-bit offset, so it runs with 64-bit "
        "offsets. Stock Triton would not: convert the index with .to(tl.int64) first.",
        place, name,
    )  # fmt: skip


def bind(function: Any, values: Any, named: dict[str, Any]) -> dict[str, Any]:
    """The argument of each parameter. `named` may have options too."""
    own = {name: value for name, value in named.items() if name in function.arg_names}
    (bound := function.signature.bind(*values, **own)).apply_defaults()
    return dict(bound.arguments)


def run(stock: Any, function: Any, *values: Any, grid: Any, warmup: bool, **named: Any) -> Any:
    """Stands in for `JITFunction.run`."""
    from flagtree.plugin import Driver

    if grid is None or not isinstance(driver.active, Driver):
        return stock(function, *values, grid=grid, warmup=warmup, **named)
    _install()
    bound = bind(function, values, named)
    arguments = tuple(bound.values())
    large = tuple(i for i, (_, value) in enumerate(_flatten(arguments)) if is_large(value))

    def call(widens: bool, warmup: bool) -> Any:
        return stock(
            function, *values, grid=grid, warmup=warmup, **named, **{_OPTION: (large, widens)}
        )

    narrow = call(widens=False, warmup=True)
    if narrow is None or (warmup and hasattr(narrow, "result")):
        return narrow
    sizes = grid(bound) if callable(grid) else grid
    place = find_overflow(
        narrow.result() if hasattr(narrow, "result") else narrow, sizes, arguments
    )
    if place and not warmup:
        _warn(place, function.__name__)
    return call(bool(place), warmup)
