"""Runs the command, and reports."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Sequence

from flagtree import simulation
from flagtree._environment import name_variable
from flagtree._sanitize.findings import ERROR, TOOL, Finding
from flagtree._tools.command import Tool


def sanitize(command: Sequence[str], finds_nans: bool, tunes: bool, is_json: bool) -> int:
    simulation.find_host()
    os.environ[name_variable(TOOL, "NAN")] = "1" * finds_nans
    os.environ[name_variable(TOOL, "AUTOTUNE")] = "1" * tunes
    outcome = Tool(TOOL, "sanitized").run(command, None, is_json)
    firsts: dict[tuple[str, ...], Finding] = {}
    for finding in (Finding(**fields) for fields in outcome.notes):
        firsts.setdefault(finding.key, finding)
    found, kernels = list(firsts.values()), sorted(set(outcome.found))
    errors = sum(each.severity == ERROR for each in found)
    passed = not errors and not outcome.problems
    if is_json:
        report = {"passed": passed, "command_status": outcome.status, "problems": outcome.problems}
        report |= {"kernels": kernels, "findings": list(map(dataclasses.asdict, found))}
        print(json.dumps(report, indent=2))
    else:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        for line in *map(Finding.spell, found), *(f"error: {each}" for each in outcome.problems):
            print(line)
        print(f"kernels: {len(kernels)}, errors: {errors}, warnings: {len(found) - errors}")
    return 0 if passed else 1
