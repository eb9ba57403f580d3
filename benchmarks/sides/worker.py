"""What a side's process is asked to do."""

import fcntl
import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton
import triton.testing
from torch._inductor.runtime.benchmarking import benchmarker

from common import Work
from libraries.case import Builder, Case
from sides import timing

_compile_seconds: list[float] = []
_timing = threading.Lock()


def _listen(times: Any, cache_hit: bool, **_: object) -> None:
    if not cache_hit:
        _compile_seconds.append(times.total / 1e6)


def _alone(benchmark: Callable[..., Any], lock: Path) -> Callable[..., Any]:
    """Keeps two processes' autotuners from timing each other's kernels."""

    @functools.wraps(benchmark)
    def locked(fn: Work, *arguments: object, **options: object) -> Any:
        # Inductor's benchmark may call Triton's.
        if _timing.locked():
            return benchmark(fn, *arguments, **options)
        # This call compiles, for which nobody should wait.
        fn()
        with _timing, lock.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            return benchmark(fn, *arguments, **options)

    return locked


def start(lock: Path) -> None:
    triton.knobs.compilation.listener = _listen
    triton.testing.do_bench = _alone(triton.testing.do_bench, lock)
    benchmarker.benchmark_gpu = _alone(benchmarker.benchmark_gpu, lock)


def is_healthy() -> bool:
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except Exception:
        return False
    return True


def describe_machine() -> str:
    return f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, torch {torch.__version__}"


# A process that replaces another catches up through these two.
@functools.cache
def _built(builder: Builder) -> Case:
    return builder()


@functools.cache
def _checked(builder: Builder) -> Case:
    _built(builder).check()
    return _built(builder)


def compile_case(builder: Builder) -> float:
    """Returns the seconds that Triton spent compiling."""
    _compile_seconds.clear()
    _built(builder).run()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return sum(_compile_seconds)


def check_case(builder: Builder) -> None:
    _checked(builder)


def _time(clock: Callable[[Work], Any], builder: Builder) -> Any:
    answer = clock(_checked(builder).run)
    torch.cuda.empty_cache()
    return answer


time_calls = functools.partial(_time, timing.time_calls)
time_gpu = functools.partial(_time, timing.time_gpu)
