"""Autotuners' choices, as a bundle stores them."""

from __future__ import annotations

import math
from typing import Any

from flagtree import triton_compat
from flagtree._bundle import descriptions
from flagtree.triton_compat import code_digest
from flagtree.triton_compat.requests import Tuning


def describe_tuning(tuning: Tuning) -> tuple[dict[str, Any], dict[str, Any]]:
    """The family, and as its member the autotuner's key."""
    target = triton_compat.active_driver().get_current_target()
    family = descriptions.describe_function(tuning.find_function(), target)
    key = {
        name: value if type(value) is int else code_digest.describe(value)
        for name, value in tuning.find_key().items()
    }
    return family | {"keys": list(tuning.tuner.keys)}, key


def describe_config(config: Any) -> dict[str, str]:
    return {name: code_digest.describe(value) for name, value in config.all_kwargs().items()}


def find_config(configs: list[Any], described: dict[str, str]) -> Any:
    return next((each for each in configs if describe_config(each) == described), None)


def measure_distance(first: dict[str, Any], second: dict[str, Any]) -> tuple[int, float]:
    """How many types and the like differ, and then by what factors the sizes do."""
    unlike, factors = 0, 0.0
    for name in sorted(first | second):
        left, right = first.get(name), second.get(name)
        if isinstance(left, int) and isinstance(right, int):
            factors += abs(math.asinh(left) - math.asinh(right))
        else:
            unlike += left != right
    return unlike, factors
