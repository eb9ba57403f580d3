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
#: With no more, half of a multiprocessor's threads are resident, which keeps the memory busy.
_STREAMING_REGISTERS = 64
_MOST_ATTEMPTS = 4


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
    # ptxas takes more registers than the loads need, unless it is told not to.
    capped = build.with_options(maxnreg=_STREAMING_REGISTERS)
    if not capped.spilled_bytes:
        return capped
    plain = _drop(build, "streams", "fewer programs would fit in a multiprocessor's registers")

    def count_programs(each: Build) -> int:
        return chips.count_resident_blocks(each.registers, each.options.num_warps)

    for other in (build, build.with_limits("streams", most_iterations=1)):
        is_as_full = count_programs(other) >= count_programs(plain)
        if is_as_full and other.spilled_bytes <= plain.spilled_bytes:
            return other
    return plain


def choose(build: Build) -> Build:
    build = _fit_schedule(build.choose_warps())
    build = _drop_if_spilling(build, "schedule", _TOLERATED_SPILL_BYTES)
    if "schedule" not in build.rewrites:
        build = _drop_if_spilling(build, "selects")
    streaming = _fit_streams(build)
    for name in ("realign", "bases"):
        if name in streaming.rewrites and streaming.spilled_bytes:
            plainer = _drop(build, name, "each thread would spill more registers")
            if (other := _fit_streams(plainer)).spilled_bytes < streaming.spilled_bytes:
                build, streaming = plainer, other
    return streaming
