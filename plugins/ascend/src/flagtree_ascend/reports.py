"""Prints and failed assertions, which kernels write to a buffer for the host to read."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from flagtree import LaunchError
from flagtree.launch import Launcher

#: The bytes that the prints of one launch may take.
CAPACITY = 16 << 20

_WORD = 8
_PROGRAM_BITS = 48


def locate_program(number: int, grid: Sequence[int]) -> tuple[int, ...]:
    rest, x = divmod(number, grid[0])
    return x, rest % grid[1], rest // grid[1]


def _read_tag(
    data: bytes, start: int, sites: Sequence[Any], grid: Sequence[int]
) -> tuple[Any, tuple[int, ...]]:
    """The site that wrote the word at `start`, or None, and the program that it ran in."""
    number, program = divmod(
        int.from_bytes(data[start : start + _WORD], "little"), 1 << _PROGRAM_BITS
    )
    return sites[number - 1] if number else None, locate_program(program, grid)


def _spell(element: bytes, notation: str) -> str:
    if notation == "float":
        return f"{struct.unpack('<f', element)[0]:f}"
    number = int.from_bytes(element, "little", signed=notation == "signed")
    return f"0x{number:0{2 * len(element)}x}" if notation == "hex" else str(number)


def _list_lines(records: bytes, sites: Sequence[Any], grid: Sequence[int]) -> Iterator[str]:
    start = 0
    while (tag := _read_tag(records, start, sites, grid))[0]:
        (site, program), start = tag, start + _WORD
        shape, size = site["shape"], site["bytes"]
        if site["notation"] == "none":
            yield f"pid {program}{site['prefix']}"
            continue
        for count, index in enumerate(itertools.product(*map(range, shape))):
            place = ", ".join(
                f"{i:{len(str(side - 1))}}" for i, side in zip(index, shape, strict=True)
            )
            element = records[start + count * size : start + (count + 1) * size]
            yield f"pid {program} idx ({place}){site['prefix']}{_spell(element, site['notation'])}"
        start += -(-math.prod(shape) * size // _WORD) * _WORD


def add_buffer(launcher: Launcher, metadata: Any, place: Any) -> Launcher:
    """Passes `launcher` the buffer as a last argument, and waits for the kernel to read it."""
    import torch

    sites = metadata.report_sites
    words = 2 + any("prefix" in site for site in sites) * CAPACITY // _WORD

    def launch(*call: Any) -> None:
        buffer = torch.zeros(words, dtype=torch.int64, device=place)
        launcher(*call, buffer)
        failure, printed = buffer[:2].tolist()
        if printed:
            used = buffer[2 : 2 + printed // _WORD].tolist()
            print(
                *_list_lines(struct.pack(f"<{len(used)}q", *used), sites, call),
                sep="\n",
                flush=True,
            )
        if printed > CAPACITY:
            print(f"{metadata.name}: later prints are lost, past {CAPACITY >> 20} MiB", flush=True)
        if failure:
            site, program = _read_tag(struct.pack("<q", failure), 0, sites, call)
            raise LaunchError(f"{site['message']} (kernel {metadata.name}, program {program})")

    return launch
