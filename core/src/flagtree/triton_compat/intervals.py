"""Bounds a kernel's integers over a launch, by the formulas of the SDK's `widen-offsets` pass."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

#: The least and the greatest value. They are exact, and so show where a type would overflow.
Interval = tuple[int, int]


def _at_corners(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    def bound(left: Interval, right: Interval) -> Interval:
        values = [function(x, y) for x in left for y in right]
        return min(values), max(values)

    return bound


def _around_zero(left: Interval, size: int) -> Interval:
    return -size * (left[0] < 0), size * (left[1] > 0)


def _divide(left: Interval, right: Interval) -> Interval:
    if right[0] > 0:
        return _at_corners(lambda x, y: x // y if x >= 0 else -(-x // y))(left, right)
    size = max(map(abs, left))
    return -size, size


def _take_remainder(left: Interval, right: Interval) -> Interval:
    size = max(min(max(map(abs, left)), max(map(abs, right)) - 1), 0)
    # A dividend that wraps, as a hash does, may have either sign.
    return _around_zero(left, size) if left[1] < 2**31 else (-size, size)


def _and(left: Interval, right: Interval) -> Interval:
    if greatest := [each[1] for each in (left, right) if each[0] >= 0]:
        return 0, min(greatest)
    return -(1 << min(left[0], right[0]).bit_length()), max(left[1], right[1])


def _limit_shift(bits: int) -> int:
    return min(max(bits, 0), 63)


def _count_iterations(lower: Interval, upper: Interval, step: Interval) -> Interval:
    return 0, max((upper[1] - 1 - lower[0]) // max(step[0], 1), 0)


def _bound_index(lower: Interval, upper: Interval, step: Interval) -> Interval:
    if lower[0] == lower[1] and step[0] == step[1]:
        return lower[0], lower[0] + _count_iterations(lower, upper, step)[1] * max(step[0], 0)
    return lower[0], max(upper[1] - 1, lower[0])


_OPERATIONS: dict[str, Callable[..., Interval]] = {
    "add": _at_corners(operator.add),
    "subtract": _at_corners(operator.sub),
    "multiply": _at_corners(operator.mul),
    "divide": _divide,
    "remainder": _take_remainder,
    "shift left": _at_corners(lambda x, y: x << _limit_shift(y)),
    "shift right": _at_corners(lambda x, y: x >> _limit_shift(y)),
    "and": _and,
    "min": _at_corners(min),
    "max": _at_corners(max),
    "either": lambda left, right: (min(*left, *right), max(*left, *right)),
    "clamp": lambda value, room: value if room[0] <= value[0] <= value[1] <= room[1] else room,
    "index": _bound_index,
    "iteration": _count_iterations,
}


def evaluate(
    formulas: Sequence[Sequence[Any]], arguments: Sequence[Any], grid: Sequence[int]
) -> list[Interval]:
    found: list[Interval] = []
    for kind, *numbers in formulas:
        if kind == "range":
            found.append((numbers[0], numbers[1]))
        elif kind == "argument":
            found.append((arguments[numbers[0]],) * 2)
        elif kind in ("program", "programs"):
            count = (*grid, 1, 1)[numbers[0]]
            found.append((0, max(count - 1, 0)) if kind == "program" else (count, count))
        else:
            found.append(_OPERATIONS[kind](*(found[index] for index in numbers)))
    return found
