"""For a driver that `tunes_quickly`: compiles in threads, and times clear losers briefly."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from triton import knobs, testing
from triton.runtime import autotuner, driver, jit

from flagtree.triton_compat import wrap

#: Heats before the autotuner's own timing: milliseconds for each configuration, and the factor by
#: which four of its runs in five must trail the best median for it to have lost.
_HEATS = (3, 1.08), (20, 1.01)
#: While set, compilations are listed here instead of being carried out.
postponed: ContextVar[list[Callable[[], object]] | None] = ContextVar("postponed", default=None)


def _compile_configs(tuner: Any, configs: list[Any], arguments: Any, keywords: Any) -> None:
    """Fills the cache on disk. Triton then finds each kernel there, or meets its error again."""
    inner = tuner.fn
    while type(inner) is autotuner.Heuristics:
        inner = inner.fn
    if not isinstance(inner, jit.JITFunction) or knobs.runtime.jit_cache_hook:
        return
    jobs: list[Callable[[], object]] = []
    token = postponed.set(jobs)
    try:
        for config in configs:
            with contextlib.suppress(Exception):
                tuner.fn.run(*arguments, **keywords | {"warmup": True}, **config.all_kwargs())
    finally:
        postponed.reset(token)
    if len(jobs) > 1 and not knobs.compilation.always_compile:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            for job in jobs:
                threads.submit(job)


def _prune_configs(stock: Any, tuner: Any, keywords: Any) -> Any:
    configs = stock(tuner, keywords)
    # A subclass may prune further, and what it drops must not run.
    if getattr(tuner.prune_configs, "__func__", None) is autotuner.Autotuner.prune_configs:
        tuner.flagtree_entrants = configs
    return configs


def _run_heats(tuner: Any, configs: list[Any], time: Callable[[Any], Any]) -> dict[Any, Any]:
    """Brief timings of the configurations that need no closer look."""
    # A program's own benchmark may not be a time at all.
    if tuner.do_bench is not testing.do_bench or knobs.autotuning.print:
        return {}
    losers: dict[Any, Any] = {}
    for milliseconds, factor in _HEATS:
        tuner.do_bench = functools.partial(testing.do_bench, warmup=1, rep=milliseconds)
        try:
            timings = {config: time(config) for config in configs if config not in losers}
        finally:
            tuner.do_bench = testing.do_bench
        limit = factor * min(median for median, _, _ in timings.values())
        trailing = {config: timing for config, timing in timings.items() if timing[1] > limit}
        if len(trailing) == len(timings) - 1:
            return losers | timings
        losers |= trailing
    return losers


def _bench(stock: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
    def time(config: Any) -> Any:
        return stock(tuner, *arguments, config=config, **keywords)

    if (configs := vars(tuner).pop("flagtree_entrants", None)) is not None:
        tuner.flagtree_timings = {}
        if len(configs) > 1 and getattr(driver.active, "tunes_quickly", False):
            _compile_configs(tuner, configs, arguments, keywords)
            tuner.flagtree_timings = _run_heats(tuner, configs, time)
    return vars(tuner).get("flagtree_timings", {}).pop(config, None) or time(config)


def install() -> None:
    wrap(autotuner.Autotuner, "prune_configs", _prune_configs)
    wrap(autotuner.Autotuner, "_bench", _bench)
