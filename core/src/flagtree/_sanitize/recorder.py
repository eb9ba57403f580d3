"""Runs in each sanitized process, and launches a sanitized twin in each kernel's place."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any

from flagtree import BackendError
from flagtree._environment import name_variable
from flagtree._sanitize.findings import TOOL, Finding
from flagtree._tools import folder
from flagtree.triton_compat import first_fit, running

#: Each hears of every finding.
listeners: list[Callable[[Finding], None]] = []
_saved: set[tuple[str, ...]] = set()


def _is_set(subject: str) -> bool:
    return bool(os.environ.get(name_variable(TOOL, subject)))


def _report(finding: Finding) -> None:
    for listener in listeners:
        listener(finding)
    if _is_set("FOLDER") and finding.key not in _saved:
        _saved.add(finding.key)
        folder.add_note(TOOL, dataclasses.asdict(finding))


def _make_launcher(kernel: Any) -> Callable[..., None]:
    from flagtree._sanitize.monitoring import SanitizedTwin

    if not hasattr(kernel.src, "fn"):
        raise BackendError(f"{kernel.name} was compiled from a file of IR, and cannot be sanitized")
    if _is_set("FOLDER") and (place := folder.claim(TOOL, kernel.hash)):
        folder.save(place, [kernel.name])
    return SanitizedTwin(kernel.src, kernel.metadata, _is_set("NAN"), _report)


@functools.cache
def install() -> None:
    running.replace_launchers(_make_launcher)
    if not _is_set("AUTOTUNE"):
        first_fit.install()
