"""Runs in each explained process, and saves the remarks of what it launches."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import flagtree
from flagtree._explain import remarks
from flagtree._explain.findings import COMPILED, TOOL, Finding
from flagtree._tools import folder, targets
from flagtree._tools.targets import FAILS, SKIPPED
from flagtree.triton_compat import running, watching
from flagtree.triton_compat.watching import Launch


def _describe(launch: Launch, target: str, kernel: Any, error: Exception | None) -> Finding:
    finding = Finding(launch.name, launch.place, launch.constants, launch.spell_options(), target)
    if kernel is not None:
        finding.remarks = remarks.read(kernel, launch)
    if error:
        finding.status, finding.cause = FAILS, targets.describe_failure(error, launch)
    return finding


def _record_run(launch: Launch, kernel: Any, error: Exception | None) -> None:
    key = f"{launch.key}{launch.target}{kernel and kernel.hash}{bool(error)}"
    if place := folder.claim(TOOL, key):
        finding = _describe(launch, targets.spell(launch.target), kernel, error)
        folder.save(place, [dataclasses.asdict(finding)])


def _specialize(launch: Launch, name: str) -> Launch | Exception:
    try:
        return launch.specialize(flagtree.target(name))
    except Exception as error:
        return error


def _examine(launch: Launch, there: Launch | Exception, name: str) -> Finding:
    if isinstance(there, Exception):
        return _describe(launch, name, None, there)
    kernel = None
    try:
        kernel = there.compile(flagtree.target(name))
        targets.require_room(targets.assess(name, kernel))
    except Exception as error:
        finding = _describe(launch, name, kernel, error)
        finding.status = SKIPPED if isinstance(error, watching.SKIPPED_ERRORS) else FAILS
        return finding
    return _describe(launch, name, kernel, None)


def _record_launches(launches: Sequence[Launch], arguments: tuple[Any, ...]) -> None:
    for name in targets.get_requested(TOOL):
        pairs = [(launch, _specialize(launch, name)) for launch in launches]
        keys = sorted((there if isinstance(there, Launch) else here).key for here, there in pairs)
        if not (place := folder.claim(TOOL, f"{name}{keys}")):
            continue
        found = [_examine(here, there, name) for here, there in pairs]
        if all(each.status != COMPILED for each in found):
            for each in found:
                each.status = FAILS
        folder.save(place, list(map(dataclasses.asdict, found)))


def install() -> None:
    if targets.get_requested(TOOL):
        watching.watch_launches(_record_launches)
    else:
        running.watch_runs(_record_run)
