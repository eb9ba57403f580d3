"""Runs the command, and reports."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
import sys
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from flagtree._explain import findings
from flagtree._explain.findings import Finding, Remark
from flagtree._tools.command import Tool

_INDENT = " " * 6
_STYLES = {"done": "green", "declined": "yellow"}


def _shorten(place: str) -> str:
    return place.removeprefix(os.getcwd() + os.sep)


def _render_remark(remark: Remark) -> Iterator[Text]:
    status = f"{remark.status:<9}", _STYLES.get(remark.status, "")
    yield Text.assemble(_INDENT, status, f"{remark.topic}: {remark.message}")
    if remark.advice:
        yield Text.assemble(_INDENT, ("advice   ", "cyan"), remark.advice)


def _render_kernel(finding: Finding) -> Iterator[Text]:
    yield Text.assemble(
        (finding.kernel, "bold"), f" ({_shorten(finding.source)}) on {finding.target}"
    )
    if settings := finding.constants | finding.options:
        yield Text("  " + ", ".join(f"{name}={value}" for name, value in settings.items()))
    if finding.cause:
        cause = _shorten(finding.cause).replace("\n", f"\n{_INDENT}")
        yield Text.assemble("  ", (finding.status, "red"), f": {cause}")
    elif not finding.remarks:
        yield Text("  the backend's compiler made no remarks on this kernel")
    for (place, line), group in itertools.groupby(finding.remarks, lambda it: (it.place, it.line)):
        yield Text.assemble(f"  {_shorten(place)}: ", (line, "bold"))
        for remark in group:
            yield from _render_remark(remark)
    yield Text()


def _render(found: list[Finding], problems: list[str]) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    console = Console(soft_wrap=True)
    for finding in found:
        console.print(Text("\n").join(_render_kernel(finding)))
    for problem in problems:
        print(f"error: {problem}")


def explain(command: Sequence[str], given_targets: Sequence[str] | None, is_json: bool) -> int:
    outcome = Tool(findings.TOOL, "explained").run(command, given_targets, is_json)
    found = findings.merge(outcome.found)
    if is_json:
        report = {"command_status": outcome.status, "problems": outcome.problems}
        print(json.dumps(report | {"kernels": list(map(dataclasses.asdict, found))}, indent=2))
    else:
        _render(found, outcome.problems)
    return 1 if outcome.problems else 0
