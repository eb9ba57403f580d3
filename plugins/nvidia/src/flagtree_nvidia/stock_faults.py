"""Which releases of Triton's GPU pipeline have the miscompilations that our passes repair."""

from __future__ import annotations

import json
import re
from typing import Any

from flagtree import triton_compat


def overrates_divisors() -> bool:
    """Whether AxisInfo overstates divisibility after an operation that breaks up a contiguous run.

    For `n - tl.arange(0, 64)`, it takes the divisibility of `n` for that of every element.
    """
    return triton_compat.release() < (3, 9)


def mixes_rows() -> bool:
    """Whether Triton can add elements of different rows when it moves a row sum out of a loop.

    It assumes that the reduction's axis is the fastest dimension in a thread's registers, which is
    false for a column-major tile with more rows than threads.
    """
    return triton_compat.release() < (3, 9)


def _has_gap(source: str, result: str) -> bool:
    """Whether the bits of the lane id that select a position on the reduced axis are not adjacent.

    `source` and `result` are the printed types of a `tt.reduce`. In a linear layout, `lane` has
    one basis vector for each bit of the lane id, which is a thread's index in its warp.
    """
    lanes = re.search(r"#ttg\.linear<.*?lane = (\[\[.*?\]\])", source)
    if not lanes:
        return False
    # The result's layout is a `#ttg.slice` of the source's, whose `dim` is the reduced axis. The
    # source's layout may itself be a slice, which shifts the axis in the linear layout.
    sliced = r"#ttg\.slice<\{dim = (\d+)"
    axis, *removed = map(int, re.findall(sliced, result) or ["0", *re.findall(sliced, source)])
    for dimension in removed:
        axis += axis >= dimension
    bits = [bit for bit, step in enumerate(json.loads(lanes[1])) if step[axis]]
    return bool(bits) and bits[-1] - bits[0] >= len(bits)


def reduces_wrong_lanes(ttgir: Any) -> bool:
    """Whether Triton would combine the wrong threads in a `tt.reduce` of this TritonGPU module.

    Before 3.8, its warp shuffles assume that the lane id's bits along the reduced axis are
    adjacent. A reshape can give a layout in which they are not.
    """
    found = []

    def visit(op: Any) -> None:
        if op.get_name() == "tt.reduce":
            values = op.get_operand(0), op.get_result(0)
            found.append(_has_gap(*(str(value.get_type()) for value in values)))

    if triton_compat.release() < (3, 8):
        ttgir.walk(visit)
    return any(found)
