"""Our additions to Triton's options, and the switches for finding a fault."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from flagtree import BackendError, triton_compat

StockOptions: Any = triton_compat.stock_cuda()[0].CUDAOptions

SPEEDUPS = ("alignment", "signs", "tma", "full-tiles", "selects", "empty-loops", "division", "pdl")
#: In the order in which they run.
PASSES = (*SPEEDUPS, "repairs")
#: These make a kernel that only some launches may use.
CONDITIONAL_PASSES = ("signs", "tma", "empty-loops", "division")
_SWITCHES = (*PASSES, "launch", "autotune")
_VARIABLE = "FLAGTREE_NVIDIA_DISABLE"


@dataclasses.dataclass(frozen=True)
class NvidiaOptions(StockOptions):  # type: ignore[misc]
    #: For a kernel that our launcher will start: what divides each argument of its first launch,
    #: or 0 where that must not be used. Without them, the binary takes what stock's takes.
    argument_divisors: tuple[int, ...] | None = None
    disabled_passes: tuple[str, ...] = ()


def read_disabled() -> set[str]:
    names = set(os.environ.get(_VARIABLE, "").lower().replace("_", "-").replace(",", " ").split())
    if unknown := names - {"all", *_SWITCHES}:
        raise BackendError(
            f"{_VARIABLE} has {', '.join(map(repr, sorted(unknown)))}: "
            f"write all, or any of {', '.join(_SWITCHES)}"
        )
    return set(_SWITCHES) if "all" in names else names
