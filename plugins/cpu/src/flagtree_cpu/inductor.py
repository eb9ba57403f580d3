"""Shortens torch.compile's autotuning of our kernels, which takes longer than compiling them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from flagtree import triton_compat

_BENCHMARKING = "torch._inductor.runtime.benchmarking"
#: Inductor's milliseconds for each configuration, unless the user has asked for others.
_DEFAULT_MS = 100
_ENOUGH_RUNS, _LEAST_MS = 30, 5


def _time(
    stock: Callable[..., float], *given: Any, warmup: float, rep: float, **named: Any
) -> float:
    """Other callers, such as the C++ backend, keep their times."""
    if rep == _DEFAULT_MS and triton_compat.is_inductor_running():
        # Each of the two periods has at least one run.
        once = stock(*given, warmup=0, rep=0, **named)
        warmup, rep = 0, min(rep, max(_ENOUGH_RUNS * once, _LEAST_MS))
    return stock(*given, warmup=warmup, rep=rep, **named)


def shorten_autotuning() -> None:
    """Does nothing unless Inductor is loaded, and still has its own way to time on the CPU."""
    module: Any = sys.modules.get(_BENCHMARKING)
    stock = getattr(module, "_default_cpu_bench", None)
    if stock and module._BENCHMARK_DISPATCH.get("cpu") is stock:
        module.register_benchmarker("cpu", functools.partial(_time, stock), override=True)
