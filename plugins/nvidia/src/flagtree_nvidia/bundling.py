"""For bundles: what a binary assumes beyond Triton's own specialisation, and what C can launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from flagtree import BackendError
from flagtree.plugin import Export
from flagtree_nvidia import chips
from flagtree_nvidia.options import CONDITIONAL_PASSES, NvidiaOptions

#: A bundle keeps these out of a kernel's key. None of them changes what the kernel means.
UNKEYED_OPTIONS = "argument_divisors", "argument_sizes", "disabled_passes", "is_autotuned"
#: Each counts as divisible by 2 where it holds.
_LAUNCHER, _FALLBACK = "FlagTree's launcher", "a launch that can fall back"


def list_offers(options: NvidiaOptions, names: Sequence[str]) -> dict[str, int]:
    if options.argument_divisors is None:
        return {}
    is_plain = set(options.disabled_passes).issuperset(CONDITIONAL_PASSES)
    divisors = dict(zip(names, options.argument_divisors, strict=True))
    return divisors | {_LAUNCHER: 2, _FALLBACK: 1 if is_plain else 2}


def list_needs(metadata: Any, names: Sequence[str]) -> dict[str, int]:
    plan = getattr(metadata, "launch_plan", {})
    divisors = {names[each["argument"]]: each["assumed"] for each in plan.get("divisors", ())}
    is_ours = metadata.argument_divisors is not None
    return divisors | {_LAUNCHER: 1 + is_ours, _FALLBACK: 1 + ("steps" in plan)}


def generalize_options(options: NvidiaOptions, count: int) -> NvidiaOptions:
    """For a binary that any launch with `count` values may take."""
    if options.argument_divisors is None:
        return options
    disabled = (*options.disabled_passes, *CONDITIONAL_PASSES)
    return options.replace(argument_divisors=(0,) * count, disabled_passes=disabled)


def _describe_for_c(metadata: Mapping[str, Any]) -> tuple[str, list[int]]:
    plan = metadata.get("launch_plan", {})
    needs = {
        "a launch plan": "steps" in plan,
        "scratch memory": metadata["global_scratch_size"] or metadata["profile_scratch_size"],
        "`num_ctas` above 1": metadata["num_ctas"] > 1,
        "a cooperative launch": metadata["launch_cooperative_grid"],
    }
    if unmet := [name for name, is_needed in needs.items() if is_needed]:
        raise BackendError(f"it needs {unmet[0]}, which only a launch from Python provides")
    threads = metadata["num_warps"] * chips.WARP_SIZE
    return "", [threads, metadata["shared"], plan.get("blocks_per_program", 1)]


EXPORT = Export(Path(__file__).with_name("export.c"), _describe_for_c)
