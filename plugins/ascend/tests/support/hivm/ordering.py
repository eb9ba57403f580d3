"""Checks the flags between a cube core and its two vector cores.

A flag is taken to follow all that its core did before. The order of one core's own pipelines is
left to the vendor's compiler.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hivm.views import View
from hivm.walk import Copy, Event, Flag

#: CANN's manual of CrossCoreSetFlag allows this many settings that nobody has waited for.
MOST_PENDING = 15

#: For each core, how many of its events are known to be over.
Clock = dict[str, int]


def _list_elements(view: View) -> np.ndarray:
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(view.sizes, view.strides, strict=True):
        offsets = np.add.outer(offsets, np.arange(size) * stride).ravel()
    return view.address + offsets * view.element_bytes


class _Schedule:
    """Gives each event a clock, by pairing the nth wait for a flag with its nth setting."""

    def __init__(self, cores: dict[str, list[Event]]) -> None:
        self.cores = cores
        self.clocks: dict[str, list[Clock]] = {core: [] for core in cores}
        #: The positions of the events, by sender, receiver and flag.
        self.sets: dict[tuple[str, str, int], list[int]] = defaultdict(list)
        self.waits: dict[tuple[str, str, int], list[int]] = defaultdict(list)
        self.between_vector_cores = {
            event.number
            for event in itertools.chain(*cores.values())
            if isinstance(event, Flag) and event.is_between_vector_cores
        }
        while any(map(self.advance, cores)):
            pass

    def list_partners(self, core: str, flag: Flag) -> list[str]:
        among_vectors = core == "cube" or flag.number in self.between_vector_cores
        return [other for other in self.cores if (other != "cube") == among_vectors]

    def advance(self, core: str) -> bool:
        clocks = self.clocks[core]
        start = len(clocks)
        for position, event in enumerate(self.cores[core][start:], start):
            known = [clocks[-1] if clocks else dict.fromkeys(self.cores, 0)]
            if isinstance(event, Flag) and event.is_wait:
                links = [(other, core, event.number) for other in self.list_partners(core, event)]
                if any(len(self.sets[link]) == len(self.waits[link]) for link in links):
                    break
                for link in links:
                    known.append(self.clocks[link[0]][self.sets[link][len(self.waits[link])]])
                    self.waits[link].append(position)
            elif isinstance(event, Flag):
                for other in self.list_partners(core, event):
                    self.sets[core, other, event.number].append(position)
            clock = {other: max(each[other] for each in known) for other in self.cores}
            clocks.append(clock | {core: position + 1})
        return len(clocks) > start

    def precedes(self, first: tuple[str, int], second: tuple[str, int]) -> bool:
        return self.clocks[second[0]][second[1]][first[0]] > first[1]

    def find_flag_faults(self) -> Iterator[str]:
        for (sender, receiver, number), sets in self.sets.items():
            waits = self.waits[sender, receiver, number]
            if len(waits) != len(sets):
                yield f"{sender} leaves flag {number} set"
            elif not all(
                self.precedes((receiver, wait), (sender, setting))
                for wait, setting in zip(waits, sets[MOST_PENDING:], strict=False)
            ):
                yield f"{sender} may set flag {number} more than {MOST_PENDING} times in a row"

    def find_races(self) -> Iterator[str]:
        copies = [
            ((core, position), event.is_write, _list_elements(event.place))
            for core, events in self.cores.items()
            for position, event in enumerate(events)
            if isinstance(event, Copy) and event.place.address is not None
        ]
        starts, ends = (
            np.array([limit(each) for *_, each in copies]) for limit in (np.min, np.max)
        )
        for (one, is_write, elements), start, end in zip(copies, starts, ends, strict=True):
            for index in np.flatnonzero(is_write & (starts <= end) & (ends >= start)):
                other, _, touched = copies[index]
                if self.precedes(one, other) or self.precedes(other, one):
                    continue
                if np.intersect1d(elements, touched).size:
                    yield f"{one[0]} writes what {other[0]} uses, in no fixed order"


def find_faults(cores: dict[str, list[Event]]) -> set[str]:
    """Deadlocks, flags that overflow or stay set, and races in global memory."""
    schedule = _Schedule(cores)
    stuck = [core for core, events in cores.items() if len(schedule.clocks[core]) < len(events)]
    if stuck:
        return {f"{core} waits forever" for core in stuck}
    return {*schedule.find_flag_faults(), *schedule.find_races()}
