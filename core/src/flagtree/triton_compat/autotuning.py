"""Makes autotuners faster.

Configurations that differ only in a driver's `ignored_options` are compiled and timed once. For a
driver that `tunes_quickly`, they are compiled in threads, and clear losers are timed briefly.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import triton
from triton import knobs
from triton.runtime import autotuner, driver, jit

from flagtree.triton_compat.wrapping import wrap

#: Heats before the autotuner's own timing: milliseconds for each configuration, and the factor by
#: which four of its runs in five must trail the best median for it to have lost.
_HEATS = (3, 1.08), (20, 1.01)
_LEAST_RUNS = 5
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
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            for job in jobs:
                threads.submit(job)


def _prune_configs(stock: Any, tuner: Any, keywords: Any) -> Any:
    configs = stock(tuner, keywords)
    # A subclass may prune further, and what it drops must not run.
    if getattr(tuner.prune_configs, "__func__", None) is autotuner.Autotuner.prune_configs:
        tuner.flagtree_entrants = configs
    return configs


def _find_best(timings: dict[Any, Any]) -> float:
    return float(min(median for median, _, _ in timings.values()))


def _time_briefly(milliseconds: int, launch: Any, quantiles: Any) -> list[float]:
    time = functools.partial(triton.testing.do_bench, launch, warmup=1, return_mode="all")
    times = time(rep=milliseconds)
    # Another process's work can leave time for only a run or two, and slow those down as well.
    if len(times) < _LEAST_RUNS:
        times += time(rep=_LEAST_RUNS * milliseconds / len(times))
    return [sorted(times)[int(each * (len(times) - 1))] for each in quantiles]


def _run_heats(tuner: Any, configs: list[Any], time: Callable[[Any], Any]) -> dict[Any, Any]:
    """A timing of each configuration. One that has lost a heat is never the least."""
    testing = triton.testing
    # A program's own benchmark may not be a time at all.
    if tuner.do_bench is not testing.do_bench or knobs.autotuning.print:
        return {}
    # Each loser's timing, and the best median of its heat.
    losers: dict[Any, tuple[Any, float]] = {}
    for milliseconds, factor in _HEATS:
        tuner.do_bench = functools.partial(_time_briefly, milliseconds)
        try:
            timings = {config: time(config) for config in configs if config not in losers}
        finally:
            tuner.do_bench = testing.do_bench
        best = _find_best(timings)
        losers |= {each: (got, best) for each, got in timings.items() if got[1] > factor * best}
        timings = {each: got for each, got in timings.items() if each not in losers}
        if len(timings) == 1:
            break
    else:
        timings = {config: time(config) for config in timings}
    # The device may have slowed down since a heat, so a loser keeps the distance by which it lost.
    best = _find_best(timings)
    return timings | {
        config: [each + max(0.0, best - rival) for each in timing]
        for config, (timing, rival) in losers.items()
    }


def _identify(tuner: Any, config: Any) -> str:
    """What tells a configuration from others. A kernel may take an option as an argument too."""
    ignored = set(getattr(driver.active, "ignored_options", ())).difference(tuner.arg_names)
    settings = {name: value for name, value in config.all_kwargs().items() if name not in ignored}
    return repr((sorted(settings.items()), config.pre_hook)) if ignored else str(id(config))


def _bench(stock: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
    def time(config: Any) -> Any:
        return stock(tuner, *arguments, config=config, **keywords)

    if (entrants := vars(tuner).pop("flagtree_entrants", None)) is not None:
        firsts: dict[str, Any] = {}
        likes = {each: firsts.setdefault(_identify(tuner, each), each) for each in entrants}
        configs, timings = list(firsts.values()), {}
        if len(configs) > 1 and getattr(driver.active, "tunes_quickly", False):
            _compile_configs(tuner, configs, arguments, keywords)
            timings = _run_heats(tuner, configs, time)
        tuner.flagtree_round = likes, timings
    likes, timings = vars(tuner).get("flagtree_round", ({}, {}))
    # Of equal timings, Triton takes the first.
    if (first := likes.pop(config, None)) is None:
        return time(config)
    if first not in timings:
        timings[first] = time(first)
    return timings[first]


@functools.cache
def install() -> None:
    """During `import triton`, as a process may begin with a tuning."""
    wrap(autotuner.Autotuner, "prune_configs", _prune_configs)
    wrap(autotuner.Autotuner, "_bench", _bench)
