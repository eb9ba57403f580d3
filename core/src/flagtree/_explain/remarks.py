"""Reads a compiled kernel's remarks, and finds their lines."""

from __future__ import annotations

import linecache
import os
import re
from collections import defaultdict
from typing import Any

from flagtree._explain.findings import Remark
from flagtree.triton_compat.watching import Launch


def _split(place: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"(.+):(\d+)", place, re.DOTALL)
    return (found[1], int(found[2])) if found else None


def _find_own_file(named: str, numbers: set[int], own: dict[str, set[int]]) -> str:
    """Triton's cache key covers a kernel's lines but not its file, so a copy may be named."""
    if named in own:
        return named
    copies = [file for file, lines in own.items() if numbers <= lines]
    namesakes = [file for file in copies if os.path.basename(file) == os.path.basename(named)]
    return next(iter(namesakes + copies), named)


def read(kernel: Any, launch: Launch) -> list[Remark]:
    """By line, and within a line in the order of the passes."""
    made = getattr(kernel.metadata, "remarks", None) or ()
    given = [(_split(each.get("place", "")), each) for each in made if isinstance(each, dict)]
    numbers = defaultdict(set)
    for place, _ in given:
        if place:
            numbers[place[0]].add(place[1])
    own = launch.list_lines()
    files = {named: _find_own_file(named, lines, own) for named, lines in numbers.items()}
    start = _split(launch.place)
    assert start
    placed = [((files[place[0]], place[1]) if place else start, each) for place, each in given]
    placed.sort(key=lambda pair: (pair[0][0] != start[0], pair[0]))
    remarks = [
        Remark(
            f"{file}:{number}",
            linecache.getline(file, number).strip(),
            *(str(each.get(key, "")) for key in ("topic", "status", "message", "advice")),
        )
        for (file, number), each in placed
    ]
    # Two stages may say the same.
    return list(dict.fromkeys(remarks))
