"""Microseconds of a call: on the GPU alone, and on the wall clock."""

import itertools
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from common import Work

_SECONDS = 0.025
_CYCLES_PER_SECOND = 2e9
#: Several times any GPU's L2.
_FLUSH_BYTES = 256 << 20


def _warm_up(work: Work) -> tuple[float, int]:
    """Returns the host's seconds for a call, and the number of calls to time."""
    work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    host = time.perf_counter() - start
    torch.cuda.synchronize()
    return host, max(5, min(int(_SECONDS / (time.perf_counter() - start)), 200))


@contextmanager
def _on_last_core() -> Iterator[None]:
    """The cores of a shared host differ in speed, so both sides take the same one."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@_on_last_core()
def time_calls(work: Work) -> float:
    _, count = _warm_up(work)
    start = time.perf_counter()
    for _ in range(count):
        work()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start) / count


def _profile(work: Work, flush: torch.Tensor, count: int) -> list[float]:
    """Sums each call's kernels and copies. Empty where the GPU cannot be traced."""
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        for _ in range(count):
            flush.zero_()
            torch.cuda._sleep(1)
            work()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()
    events = [event for event in trace.events() if event.device_type == DeviceType.CUDA]
    events.sort(key=lambda event: event.time_range.start)
    marks = [index for index, event in enumerate(events) if "spin_kernel" in event.name]
    if len(marks) != 2 * count:
        return []
    calls = [events[first + 1 : last] for first, last in itertools.pairwise(marks)][::2]
    return [sum(event.time_range.elapsed_us() for event in call) for call in calls]


def time_gpu(work: Work) -> tuple[float, bool]:
    """The median with a cold L2, and whether it includes waits for the host after all."""
    flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    host, count = _warm_up(work)
    spans = [
        [torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(min(count, 50))
    ]
    overtaken = 0
    for start, end in spans:
        # The GPU spins until the whole call is queued.
        torch.cuda._sleep(int((1.5 * host + 1e-4) * _CYCLES_PER_SECOND))
        flush.zero_()
        start.record()
        work()
        end.record()
        overtaken += start.query()
    torch.cuda.synchronize()
    # No head start helps a call that itself waits for the GPU.
    has_gaps = 2 * overtaken > len(spans)
    if has_gaps and (traced := _profile(work, flush, len(spans))):
        return statistics.median(traced), False
    return 1e3 * statistics.median(start.elapsed_time(end) for start, end in spans), has_gaps
