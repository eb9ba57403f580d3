"""Our additions to Triton's options, and the switches for finding a fault."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from flagtree import BackendError
from flagtree_nvidia import stock_backend

StockOptions: Any = stock_backend.compiler.CUDAOptions

SPEEDUPS = (
    "hints", "alignment", "signs", "schedule", "tma", "tma-stores", "realign", "bases",
    "reductions", "streams", "full-tiles", "selects", "empty-loops", "division", "order",
    "persistent", "clusters", "pdl",
)  # fmt: skip
PASSES = (*SPEEDUPS, "repairs")
#: These make a kernel that only some launches may use.
CONDITIONAL_PASSES = ("signs", "tma", "realign", "empty-loops", "division", "persistent")
_SWITCHES = (*PASSES, "launch", "autotune", "templates")


@dataclasses.dataclass(frozen=True)
class NvidiaOptions(StockOptions):  # type: ignore[misc]
    #: For a kernel that our launcher will start: what divides each argument of its first launch,
    #: or 0 where that must not be used. Without them, the binary takes what stock's takes.
    argument_divisors: tuple[int, ...] | None = None
    #: Roughly the value of each of those arguments, or -1. Only speed depends on them.
    argument_sizes: tuple[int, ...] = ()
    disabled_passes: tuple[str, ...] = ()
    #: Whether `num_warps` and `num_stages` may have been chosen by measuring.
    is_autotuned: bool = True
    #: Whether the launcher is known to take the number of warps from the kernel's metadata.
    may_add_warps: bool = False

    @property
    def takes_hints(self) -> bool:
        """Whether we may change `num_warps` and `num_stages`."""
        return not self.is_autotuned and "hints" not in self.disabled_passes

    def replace(self, **changes: Any) -> NvidiaOptions:
        return dataclasses.replace(self, **changes)


def read_disabled() -> set[str]:
    variable = "FLAGTREE_NVIDIA_DISABLE"
    names = set(os.environ.get(variable, "").lower().replace("_", "-").replace(",", " ").split())
    if unknown := names - {"all", *_SWITCHES}:
        raise BackendError(
            f"{variable} has {', '.join(map(repr, sorted(unknown)))}: "
            f"write all, or any of {', '.join(_SWITCHES)}"
        )
    return set(_SWITCHES) if "all" in names else names
