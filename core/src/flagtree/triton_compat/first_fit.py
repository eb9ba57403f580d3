"""Autotuners take the first configuration that fits, as an emulated chip's times mean nothing."""

from __future__ import annotations

import functools
import math
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from flagtree.triton_compat.requests import Tuning
from flagtree.triton_compat.wrapping import wrap


def _prune_configs(stock: Any, tuner: Any, keywords: Any) -> Any:
    tuner.flagtree_has_fit = False
    return stock(tuner, keywords)


def _bench(stock: Any, tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> list[float]:
    if getattr(tuner, "flagtree_has_fit", False):
        return [math.inf] * 3
    try:
        Tuning(tuner, arguments, keywords, stock).prepare(config)
    except (CompileTimeAssertionFailure, OutOfResources, PTXASError):
        return [math.inf] * 3
    tuner.flagtree_has_fit = True
    return [1.0] * 3


@functools.cache
def install() -> None:
    """Before `requests.install`, so that a bundle's choice comes first."""
    wrap(autotuner.Autotuner, "prune_configs", _prune_configs)
    wrap(autotuner.Autotuner, "_bench", _bench)
