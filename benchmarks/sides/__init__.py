"""Measures cases under stock Triton and under FlagTree, using little of the GPU's time.

Pairs of processes, one for each side, share out the cases, and compile and then check them in
parallel. Only then are the cases timed, one at a time, with the sides taking turns.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from common import DOCS
from libraries.case import Builder
from sides.process import Failure, Process

BACKENDS = {"stock": "off", "FlagTree": "nvidia"}
TURNS = 3
#: Each process takes about 1 GB of the GPU, and each check up to 6 GB more.
MOST_PAIRS, CHECKS_AT_ONCE = 8, 3

METHOD = (
    "GPU time is the median of calls that each start with a cold L2, with the host running ahead "
    f"so that it leaves no gaps. The sides take {TURNS} turns at each row, with nothing else "
    "running. Each has its own processes and empty caches, and its outputs are poisoned and "
    "checked against torch."
)


@dataclass
class Side:
    """One case on one side."""

    builder: Builder
    process: Process
    failure: Failure | None = None
    compile_seconds: float = 0.0
    gpu_samples: list[float] = field(default_factory=list)
    call_samples: list[float] = field(default_factory=list)
    #: The case waits for the GPU, and no profiler could take out the gaps that this leaves.
    has_gaps: bool = False

    @property
    def gpu_us(self) -> float:
        return statistics.median(self.gpu_samples)

    @property
    def call_us(self) -> float:
        return statistics.median(self.call_samples)

    def ask(self, function: str) -> Any:
        """None, once the case has failed."""
        try:
            return None if self.failure else self.process.call(function, self.builder)
        except Failure as failure:
            self.failure = failure
            return None


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="a pattern for the names of the rows")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder to write to")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    return arguments


@contextmanager
def _stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{name} took {time.perf_counter() - start:.0f} s", flush=True)


def _in_parallel(function: Callable[[Any], Any], items: list[Any], threads: int) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def _compile(builders: list[Builder], pairs: list[list[Process]]) -> list[list[Side]]:
    """Both processes of a pair get the same cases, so they find the same kernels cached."""
    idle: SimpleQueue[list[Process]] = SimpleQueue()
    for pair in pairs:
        idle.put(pair)

    def compile_case(builder: Builder) -> list[Side]:
        pair = idle.get()
        sides = [Side(builder, process) for process in pair]
        seconds = _in_parallel(lambda side: side.ask("compile_case"), sides, len(sides))
        for side, spent in zip(sides, seconds, strict=True):
            side.compile_seconds = spent or 0.0
        idle.put(pair)
        return sides

    # Lists end with the cases that take longest to compile.
    return _in_parallel(compile_case, builders[::-1], len(pairs))[::-1]


def _check(sides: list[Side], processes: list[Process]) -> None:
    def check_all_in(process: Process) -> None:
        for side in sides:
            if side.process is process:
                side.ask("check_case")

    _in_parallel(check_all_in, processes, CHECKS_AT_ONCE)


def _take_turns(sides: list[Side], function: str) -> Iterator[tuple[Side, Any]]:
    for _ in range(TURNS):
        for side in sides:
            if answer := side.ask(function):
                yield side, answer


def measure(cases: Mapping[str, Builder], calls: bool) -> tuple[str, dict[str, list[Side]]]:
    """Describes the machine, and gives each case's sides. With `calls`, the host is timed too."""
    if not cases:
        raise SystemExit("no row matches")
    count = max(1, min(len(os.sched_getaffinity(0)) // 2, len(cases), MOST_PAIRS))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        pairs = [
            [stack.enter_context(Process(backend, Path(folder))) for backend in BACKENDS.values()]
            for _ in range(count)
        ]
        machine = pairs[0][0].call("describe_machine")
        with _stage("Compiling"):
            results = dict(zip(cases, _compile(list(cases.values()), pairs), strict=True))
        with _stage("Checking"):
            everything = [side for sides in results.values() for side in sides]
            _check(everything, [process for pair in pairs for process in pair])
        with _stage("Timing"):
            # Calls come first, as a profiler may slow all later launches.
            for sides in results.values() if calls else ():
                for side, microseconds in _take_turns(sides, "time_calls"):
                    side.call_samples.append(microseconds)
            for name, sides in results.items():
                for side, (microseconds, has_gaps) in _take_turns(sides, "time_gpu"):
                    side.gpu_samples.append(microseconds)
                    side.has_gaps |= has_gaps
                print(name, *(s.failure or f"{s.gpu_us:.1f}" for s in sides), sep=" | ", flush=True)
    return machine, results


def list_failures(results: Mapping[str, list[Side]]) -> list[str]:
    return [
        f"- {name}, {label}: {side.failure}"
        for name, sides in results.items()
        for label, side in zip(BACKENDS, sides, strict=True)
        if side.failure
    ]


def publish(path: Path, parts: list[str], failures: list[str]) -> None:
    """Writes and prints the page. Exits with 1 if anything failed."""
    page = "\n\n".join([*parts, *(["## Failures", "\n".join(failures)] if failures else [])])
    path.write_text(page + "\n")
    print(page)
    if failures:
        raise SystemExit(1)
