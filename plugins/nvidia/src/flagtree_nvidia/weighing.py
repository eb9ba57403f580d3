"""Keeps a rewrite only if the cubin that it leads to is not plainly worse than without it."""

from __future__ import annotations

from triton.runtime.errors import PTXASError

from flagtree import CompileError
from flagtree_nvidia import chips, passes
from flagtree_nvidia.builds import Build, NotScheduled

#: A few words of stack, as for a division's call, cost nothing.
_HARMLESS_SPILL_BYTES = 32
#: A schedule gains more than this many further bytes of spills cost.
_TOLERATED_SPILL_BYTES = 256
_MOST_ATTEMPTS = 4
#: With this many, enough warps fit on a multiprocessor to keep it busy.
_FEW_REGISTERS = 64


def _drop(build: Build, name: str, why: str) -> Build:
    return build.without(name).noting(passes.make_remark(name, "declined", why))


def _drop_if_spilling(build: Build, name: str, tolerated: int = _HARMLESS_SPILL_BYTES) -> Build:
    if name not in build.rewrites or build.spilled_bytes <= tolerated:
        return build
    other = _drop(build, name, f"each thread would spill {build.spilled_bytes} bytes")
    other = _fit_schedule(other)
    return other if other.spilled_bytes + tolerated < build.spilled_bytes else build


def _improve_schedule(build: Build) -> Build | None:
    """None if the schedule is as good as we can make it."""
    blocks, limits = build.finish().facts["blocks_per_core"], build.limits.get("schedule", {})
    if (excess := build.shared_bytes - chips.share_memory(build.capability, blocks)) > 0:
        reserved = limits.get("reserved_bytes", 0) + build.facts["unused_bytes"] + excess
        return build.with_limits("schedule", reserved_bytes=reserved)
    if build.spilled_bytes > _HARMLESS_SPILL_BYTES and build.facts["keeps_addresses"]:
        return build.with_limits("schedule", keeps_addresses=False)
    if build.spilled_bytes > _HARMLESS_SPILL_BYTES and blocks > 1:
        return build.with_limits("schedule", most_blocks=blocks - 1)
    if build.facts["is_serialized"] and "carries_dots" not in limits:
        return build.with_limits("schedule", carries_dots=False)
    return None


def _fit_schedule(build: Build) -> Build:
    if "schedule" not in build.rewrites:
        return build
    try:
        for _ in range(_MOST_ATTEMPTS):
            if not (better := _improve_schedule(build)):
                return build
            build = better
        return _drop(build, "schedule", "it does not fit in registers and shared memory")
    except NotScheduled:
        said = (each for each in build.facts.get("remarks", ()) if each["topic"] == "schedule")
        return build.without("schedule").noting(*said)
    except (CompileError, RuntimeError, PTXASError) as error:
        return _drop(build, "schedule", f"it does not compile: {error}")


def _fit_streams(build: Build) -> Build:
    if "streams" not in build.rewrites or build.options.maxnreg:
        return build
    if not (registers := build.facts["stream_registers"]):
        return build
    # Without a limit, ptxas either takes more registers than the loads need, or delays the loads.
    capped = build.with_options(maxnreg=registers)
    if not capped.spilled_bytes:
        return capped
    why = "the loads of several iterations would take too many registers"
    single = build.with_limits("streams", most_iterations=1)
    return single.noting(passes.make_remark("streams", "declined", why))


def _fit_clusters(build: Build) -> Build:
    if "clusters" not in build.rewrites:
        return build
    # The kernel's own limit is meant for its own warps.
    if build.options.maxnreg:
        return _drop(build, "clusters", "the launch sets maxnreg")
    warps = build.facts["num_warps"]
    build = build.with_options(num_warps=warps)
    # Blocks wait for each other, so it pays to have one more on each multiprocessor.
    blocks = chips.count_resident_blocks(build.registers, warps)
    if (fewer := chips.share_registers(blocks + 1, warps)) < _FEW_REGISTERS:
        return build
    capped = build.with_options(maxnreg=fewer)
    return build if capped.spilled_bytes else capped


def choose(build: Build) -> Build:
    build = _fit_schedule(_fit_clusters(build.choose_warps()))
    build = _drop_if_spilling(build, "schedule", _TOLERATED_SPILL_BYTES)
    if "schedule" not in build.rewrites:
        build = _drop_if_spilling(build, "selects")
    build = _fit_streams(build)
    # `realign` changes the order of sums, so the sizes that `streams` goes by must not decide it.
    for name in ("bases", "streams", "realign"):
        build = _drop_if_spilling(build, name, tolerated=0)
    return build
