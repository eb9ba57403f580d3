"""Runs in each checked process, and compiles what it launches for every target."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Sequence
from typing import Any

from triton.runtime.errors import OutOfResources

import flagtree
from flagtree._check import questions
from flagtree._check.findings import FITS, TOOL, Finding
from flagtree._environment import name_variable
from flagtree._tools import folder, targets
from flagtree._tools.targets import FAILS, SKIPPED
from flagtree.triton_compat import watching

_GREATEST_OFFSET = 2**31 - 1
_OVERFLOW = "a 32-bit offset may overflow, as a tensor spans over 2^31 elements"
_SLOW = "slow: the addresses or the mask are not a strided block"


def _reaches_far(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_reaches_far, value))
    # What `triton.reinterpret` and descriptors wrap.
    tensor: Any = getattr(value, "base", value)
    if not (torch := sys.modules.get("torch")) or not isinstance(tensor, torch.Tensor):
        return False
    span = sum((size - 1) * tensor.stride(axis) for axis, size in enumerate(tensor.shape))
    return bool(span > _GREATEST_OFFSET)


def _list_slow_lines(metadata: Any) -> Sequence[str]:
    return getattr(metadata, "unstructured_accesses", ())


def _examine(launch: watching.Launch, name: str) -> tuple[Finding, Any]:
    """Also returns the metadata, if the kernel compiles."""
    finding, metadata = Finding(launch.name, launch.place, launch.constants, name), None
    finding.options = launch.spell_options()
    try:
        target = flagtree.target(name)
        kernel = launch.kernel if launch.target == target else None
        assessed = None
        # What has run may come from the cache, with the lines of the same code in another file.
        if kernel and not _list_slow_lines(kernel.metadata):
            metadata = kernel.metadata
            assessed = targets.assess(name, kernel)
        if not assessed or assessed.warnings:
            kernel = launch.compile(target)
            metadata = kernel.metadata
            assessed = targets.assess(name, kernel)
        finding.reached, finding.warnings = assessed.reached, list(assessed.warnings)
        if assessed.limit_bytes:
            finding.memory = assessed.memory
            finding.used_bytes, finding.limit_bytes = assessed.used_bytes, assessed.limit_bytes
        targets.require_room(assessed)
    except Exception as error:
        finding.status = SKIPPED if isinstance(error, watching.SKIPPED_ERRORS) else FAILS
        finding.cause = targets.describe_failure(error, launch)
        if isinstance(error, OutOfResources) and error.name != "threads":
            finding.memory = error.name
            finding.used_bytes, finding.limit_bytes = error.required, error.limit
    finding.warnings += [f"{line}: {_SLOW}" for line in _list_slow_lines(metadata)]
    return finding, metadata


def _find_narrow_offsets(launch: watching.Launch, compiled: Sequence[Any]) -> list[str]:
    """Only the lowering to tile IR tells which lines, for a target or for the active backend."""
    if launch.target:
        compiled = [*compiled, launch.compile(launch.target).metadata]
    told = (each.narrow_offsets for each in compiled if hasattr(each, "narrow_offsets"))
    return next(told, [launch.place])


def _examine_for_all(launch: watching.Launch, is_large: bool) -> list[Finding]:
    names = targets.get_requested(TOOL)
    found, metadata = zip(*(_examine(launch, name) for name in names), strict=True)
    for line in _find_narrow_offsets(launch, metadata) if is_large else ():
        for finding in found:
            finding.warnings.append(f"{line}: {_OVERFLOW}")
    return list(found)


def _record(launches: Sequence[watching.Launch], arguments: tuple[Any, ...]) -> None:
    is_large = _reaches_far(arguments)
    key = f"{sorted(launch.key for launch in launches)}{is_large}"
    if not (place := folder.claim(TOOL, key)):
        return
    found = [(one.key, each) for one in launches for each in _examine_for_all(one, is_large)]
    fitting = {each.target for _, each in found if each.status == FITS}
    for _, each in found:
        if each.status == SKIPPED and each.target not in fitting:
            each.status = FAILS
    folder.save(place, [(key, dataclasses.asdict(each)) for key, each in found])


def install() -> None:
    names = targets.get_requested(TOOL)
    emulated = os.environ.get(name_variable("run", "TARGETS"))
    # The emulated chip's autotuner has found a configuration that fits, or has tried them all.
    watching.watch_launches(_record, wants_all=names != [emulated])
    if not emulated:
        questions.install()
