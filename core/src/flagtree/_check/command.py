"""Runs the command, and reports."""

from __future__ import annotations

import dataclasses
import itertools
import json
import math
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flagtree._check import findings
from flagtree._check.findings import Finding
from flagtree._tools.command import Tool
from flagtree._tools.targets import FAILS, SKIPPED


def _measure_fullness(finding: Finding) -> float:
    return (finding.used_bytes or 0) / (finding.limit_bytes or 1)


def _summarize(group: list[Finding]) -> list[str]:
    """The row of one kernel and one target, which shows its worst specialisation."""
    failed = [each for each in group if each.status == FAILS]
    fitting = [each for each in group if each.status == findings.FITS]
    worst = max(failed or fitting or group, key=_measure_fullness)
    memory = ""
    if worst.limit_bytes:
        used, limit = math.ceil((worst.used_bytes or 0) / 1024), worst.limit_bytes // 1024
        memory = f"{used} of {limit} KiB {worst.memory}"
    verdict = f"{'NO' if failed else 'yes'}, {len(fitting)} of {len(group)}"
    return [worst.kernel, worst.target, verdict, memory, worst.reached or ""]


def _render(found: list[Finding], problems: list[str], warnings: list[str]) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    table = Table("kernel", "target", "fits", "on-chip memory", "checked to")
    for column in table.columns:
        column.overflow = "fold"
    for _, group in itertools.groupby(found, lambda each: (each.source, each.target)):
        table.add_row(*map(Text, _summarize(list(group))))
    if found:
        Console(width=None if sys.stdout.isatty() else 200).print(table)
    notes = [f"warning: {text}" for text in warnings]
    notes += [
        f"note: {each.kernel} on {each.target}: {each.describe_configuration()} does not fit, "
        f"so autotuning skips it: {each.cause}"
        for each in found
        if each.status == SKIPPED
    ]
    notes += [
        f"warning: {each.kernel} on {each.target}: {text}"
        for each in found
        for text in each.warnings
    ]
    notes += [
        f"error: {each.kernel} on {each.target}: {each.cause}"
        + (f"\nwith {each.describe_configuration()}" if each.constants or each.options else "")
        for each in found
        if each.status == FAILS
    ]
    for note in dict.fromkeys([*notes, *(f"error: {problem}" for problem in problems)]):
        print(note.replace("\n", "\n    "))


def check(command: Sequence[str], given_targets: Sequence[str], is_json: bool) -> int:
    outcome = Tool(findings.TOOL, "checked").run(command, given_targets, is_json)
    found, problems = findings.merge(outcome.found), outcome.problems
    passed = not problems and all(each.status != FAILS for each in found)
    if is_json:
        report = {"passed": passed, "command_status": outcome.status, "problems": problems}
        report["warnings"] = outcome.notes
        print(json.dumps(report | {"kernels": list(map(dataclasses.asdict, found))}, indent=2))
    else:
        _render(found, problems, outcome.notes)
    return 0 if passed else 1
