"""Runs the command, and reports."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

import flagtree
from flagtree import BackendError, _registry, _selection
from flagtree._check import findings
from flagtree._check.findings import Finding
from flagtree.triton_compat.entering import CHECK_VARIABLE

_PROGRESS_SECONDS = 2
#: torch.compile's own launcher passes Triton by, and its workers return kernels without source.
_INDUCTOR_SETTINGS = {
    "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def _read_targets(given: Sequence[str]) -> list[str]:
    names = ["".join(name.split()) for name in ",".join(given).split(",") if name.strip()]
    targets: dict[object, str] = {}
    for name in names:
        backend, colon, chip = name.partition(":")
        target = flagtree.target(name)
        # A missing tool is no fault of a kernel's, and better known before the command runs.
        _registry.require(backend.lower()).compiler(target).hash()
        targets.setdefault(target, backend.lower() + colon + chip)
    if not targets:
        raise BackendError("--target names no chip")
    return list(targets.values())


def _run(command: Sequence[str], targets: list[str], folder: Path, is_json: bool) -> int:
    settings = {CHECK_VARIABLE: str(folder), findings.TARGETS_VARIABLE: ",".join(targets)}
    settings |= _INDUCTOR_SETTINGS
    output, shown = sys.stderr if is_json else None, 0
    with subprocess.Popen(command, env=os.environ | settings, stdout=output) as process:
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        while process.returncode is None:
            # Ctrl-C reaches the command too, and what has been found is still reported.
            with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(_PROGRESS_SECONDS)
            if (count := findings.count(folder)[0]) > shown:
                shown = count
                print(f"flagtree check: distinct launches so far: {count}", file=sys.stderr)
    return process.returncode


def _measure_fullness(finding: Finding) -> float:
    return (finding.used_bytes or 0) / (finding.limit_bytes or 1)


def _summarize(group: list[Finding]) -> list[str]:
    """The row of one kernel and one target, which shows its worst specialisation."""
    failed = [each for each in group if each.status == findings.FAILS]
    fitting = [each for each in group if each.status == findings.FITS]
    worst = max(failed or fitting or group, key=_measure_fullness)
    memory = ""
    if worst.limit_bytes:
        used, limit = math.ceil((worst.used_bytes or 0) / 1024), worst.limit_bytes // 1024
        memory = f"{used} of {limit} KiB {worst.memory}"
    verdict = f"{'NO' if failed else 'yes'}, {len(fitting)} of {len(group)}"
    return [worst.kernel, worst.target, verdict, memory, worst.reached or ""]


def _render(found: list[Finding], problems: list[str]) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    table = Table("kernel", "target", "fits", "on-chip memory", "checked to")
    for column in table.columns:
        column.overflow = "fold"
    for _, group in itertools.groupby(found, lambda each: (each.source, each.target)):
        table.add_row(*map(Text, _summarize(list(group))))
    if found:
        Console(width=None if sys.stdout.isatty() else 200).print(table)
    notes = [
        f"warning: {each.kernel} on {each.target}: {text}"
        for each in found
        for text in each.warnings
    ]
    notes += [
        f"error: {each.kernel} on {each.target}: {each.cause}"
        for each in found
        if each.status == findings.FAILS
    ]
    for note in dict.fromkeys([*notes, *(f"error: {problem}" for problem in problems)]):
        print(note.replace("\n", "\n    "))


def check(command: Sequence[str], given_targets: Sequence[str], is_json: bool) -> int:
    if _selection.is_off():
        raise BackendError(f"no kernel can be checked: {_selection.why_off()}")
    targets = _read_targets(given_targets)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        status = _run(command, targets, Path(folder), is_json)
        finished, begun = findings.count(Path(folder))
        found = findings.load_all(Path(folder))
    problems = [f"the command ended with status {status}"] * bool(status)
    problems += ["the command launched no Triton kernel"] * (not begun)
    problems += ["a process ended while a kernel was being checked"] * (finished < begun)
    passed = not problems and all(each.status != findings.FAILS for each in found)
    if is_json:
        report = {"passed": passed, "command_status": status, "problems": problems}
        print(json.dumps(report | {"kernels": list(map(dataclasses.asdict, found))}, indent=2))
    else:
        _render(found, problems)
    return 0 if passed else 1
