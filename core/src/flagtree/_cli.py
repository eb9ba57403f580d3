"""The `flagtree` command."""

from __future__ import annotations

import argparse
import dataclasses
import json
from collections.abc import Sequence

from flagtree import _doctor


def _run_doctor(arguments: argparse.Namespace) -> int:
    report = _doctor.examine()
    print(
        json.dumps(dataclasses.asdict(report), indent=2)
        if arguments.json
        else _doctor.render(report)
    )
    return 0 if report.backend else 1


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="flagtree", description="Triton backends as plugins.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    doctor = commands.add_parser(
        "doctor",
        help="show what is installed, which backend is chosen and what is missing",
        epilog="The exit status is 1 if FlagTree is on and has no backend to choose.",
    )
    doctor.add_argument("--json", action="store_true", help="print the report as JSON")
    doctor.set_defaults(run=_run_doctor)
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))
