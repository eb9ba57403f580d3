"""Which of our passes a kernel gets, and what they leave in its metadata."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from flagtree import triton_compat
from flagtree_nvidia import chips, stock_faults
from flagtree_nvidia.options import NvidiaOptions

HOPPER = 90
#: The facts that the launcher reads, as `metadata.launch_plan`.
_PLAN_FIELDS = (
    "divisors", "steps", "conditions", "arguments", "releases_early", "blocks_per_core",
    "shares_blocks", "blocks_per_program",
)  # fmt: skip


def spell(name: str, **settings: object) -> str:
    given = (f"{key.replace('_', '-')}={str(value).lower()}" for key, value in settings.items())
    return f"flagtree-nvidia-{name}{{{' '.join(given)}}}"


def _can_schedule(options: NvidiaOptions, capability: int) -> bool:
    is_pipelined = options.num_stages > 1 or options.takes_hints
    return (
        capability == HOPPER
        and triton_compat.release() >= (3, 6)
        and options.may_add_warps
        and options.num_ctas == 1
        and options.num_warps in (4, 8)
        and is_pipelined
        and not (options.maxnreg or options.launch_cooperative_grid or options.ir_override)
        and not getattr(options, "instrumentation_mode", "")
    )


def _list_repairs(options: NvidiaOptions, checks_signs: bool) -> str:
    divisors, rows = stock_faults.overrates_divisors(), stock_faults.mixes_rows()
    repairs = (
        spell("withhold-false-facts", checks_signs=checks_signs, overrates_divisors=divisors),
        spell("keep-reductions", threads=options.num_warps * chips.WARP_SIZE, mixes_rows=rows),
        spell("guard-flattening"),
        spell("select-in-combiners"),
    )
    return ",".join(repairs)


def list_ttir_passes(
    options: NvidiaOptions, capability: int, limits: dict[str, dict[str, int]]
) -> str:
    threads = options.num_warps * options.num_ctas * chips.WARP_SIZE
    divisors = ",".join(map(str, options.argument_divisors or ()))
    sizes = {"sizes": ",".join(map(str, options.argument_sizes))} if options.argument_sizes else {}
    is_ours = options.argument_divisors is not None
    is_alone = options.num_ctas == 1
    is_hopper = capability == HOPPER
    signs = is_ours and "signs" not in options.disabled_passes
    can_schedule = _can_schedule(options, capability) and "schedule" not in options.disabled_passes
    # Before 3.6, Triton's analysis fails on a loop that starts at the result of a `while`.
    splits_loops = triton_compat.release() >= (3, 6)
    can_realign = is_alone and is_hopper and splits_loops
    may_reshape_launch = options.takes_hints and not options.launch_cooperative_grid
    passes = {
        "clusters": (spell("split-rows"), is_ours and can_realign and may_reshape_launch),
        "alignment": (
            spell("specialize-alignment", threads=threads, checks_signs=signs, divisors=divisors),
            bool(divisors),
        ),
        "schedule": (spell("prepare-schedule"), can_schedule),
        "tma": (
            spell(
                "use-tensor-maps",
                spelled_as_tensor=triton_compat.spells_descriptors_as_tensors(),
                maps_stores="tma-stores" not in options.disabled_passes,
            ),
            is_ours and is_alone and is_hopper and (options.num_stages > 1 or can_schedule),
        ),
        "realign": (spell("mark-rows", threads=threads, checks_launch=is_ours), can_realign),
        "reductions": (spell("sink-reductions", threads=threads), True),
        "bases": (spell("move-bases", threads=threads), True),
        "streams": (
            spell("stream-loads", threads=threads, **sizes, **limits.get("streams", {})),
            is_hopper and splits_loops,
        ),
        # It does nothing unless rows were marked.
        "marked rows": (spell("realign-rows"), can_realign),
        "full-tiles": (
            spell("version-full-tiles", threads=threads, splits_loops=splits_loops),
            True,
        ),
        "selects": (spell("skip-full-selects"), is_alone),
        "empty-loops": (spell("rule-out-empty-loops"), is_ours and is_hopper),
        "division": (spell("divide-by-multiplying"), is_ours),
        "repairs": (_list_repairs(options, signs), True),
        "vectors": (spell("explain-widths", threads=threads), True),
        "order": (spell("order-programs"), can_schedule),
        "persistent": (spell("loop-over-programs"), is_ours and can_schedule),
        "pdl": (
            spell("overlap-launches"),
            is_ours
            and capability >= HOPPER
            and not (options.launch_pdl or options.launch_cooperative_grid),
        ),
    }
    return ",".join(
        text
        for name, (text, applies) in passes.items()
        if applies and name not in options.disabled_passes
    )


def rewrite(
    native: Callable[[str, str], tuple[str, str]], text: str, passes: str, facts: dict[str, Any]
) -> str:
    """Adds to `facts`, and to their lists. The result is empty if nothing has changed."""
    rewritten, recorded = native(text, passes)
    for name, value in json.loads(recorded).items():
        facts[name] = [*facts.get(name, ()), *value] if isinstance(value, list) else value
    return rewritten


def make_plan(facts: dict[str, Any]) -> dict[str, Any]:
    plan = {name: facts[name] for name in _PLAN_FIELDS if name in facts}
    if "persistent" not in facts.get("rewrites", ()):
        plan.pop("blocks_per_core", None)
    return plan


def make_remark(topic: str, status: str, message: str, advice: str = "") -> dict[str, str]:
    """About the whole kernel, in the form of the passes' own."""
    return {"place": "", "topic": topic, "status": status, "message": message, "advice": advice}
