"""Where releases of Triton's GPU pipeline compute wrong results, which our passes then repair."""

from __future__ import annotations

import json
import re
from typing import Any

from flagtree import triton_compat


def overrates_divisors() -> bool:
    return triton_compat.release() < (3, 9)


def mixes_rows() -> bool:
    return triton_compat.release() < (3, 9)


def _has_gap(source: str, result: str) -> bool:
    """Whether the bits of a lane's number that move along the axis are not neighbours."""
    lanes = re.search(r"#ttg\.linear<.*?lane = (\[\[.*?\]\])", source)
    if not lanes:
        return False
    # A reduction's layout is a slice of its source's, which may be a slice in turn.
    sliced = r"#ttg\.slice<\{dim = (\d+)"
    axis, *removed = map(int, re.findall(sliced, result) or ["0", *re.findall(sliced, source)])
    for dimension in removed:
        axis += axis >= dimension
    bits = [bit for bit, step in enumerate(json.loads(lanes[1])) if step[axis]]
    return bool(bits) and bits[-1] - bits[0] >= len(bits)


def reduces_wrong_lanes(ttgir: Any) -> bool:
    """Before 3.8, a reduction takes those bits for neighbours. A reshape can part them."""
    found = []

    def visit(op: Any) -> None:
        if op.get_name() == "tt.reduce":
            values = op.get_operand(0), op.get_result(0)
            found.append(_has_gap(*(str(value.get_type()) for value in values)))

    if triton_compat.release() < (3, 8):
        ttgir.walk(visit)
    return any(found)
