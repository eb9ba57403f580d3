"""`flagtree bundle record` and `flagtree bundle show`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flagtree import BundleError
from flagtree._bundle import storage
from flagtree._bundle.storage import Bundle, Entry
from flagtree._environment import name_variable
from flagtree._tools.command import Tool


def record(path: str, command: Sequence[str], given_targets: Sequence[str] | None) -> int:
    bundle = Bundle.create(path)
    os.environ[name_variable("bundle", "PATH")] = str(bundle.folder)
    outcome = Tool("bundle", "recorded").run(command, given_targets, is_json=False)
    notes = [*outcome.notes, *(["error", problem] for problem in outcome.problems)]
    for severity, text in notes:
        print(f"{severity}: {text}".replace("\n", "\n    "), file=sys.stderr)
    counts = f"{len(outcome.found)} binaries, of which {sum(outcome.found)} are new"
    print(f"flagtree: recorded {counts}, in {bundle.folder}", file=sys.stderr)
    return int(any(severity == "error" for severity, _ in notes))


def list_constants(family: dict[str, Any]) -> dict[str, str]:
    return {name: kind[2:] for name, kind in family["arguments"] if kind.startswith("= ")}


def spell(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def _describe_kernel(entry: Entry) -> dict[str, Any]:
    family, constants = entry.family, list_constants(entry.family)
    return {
        **{name: family[name] for name in ("name", "chip", "triton", "options")},
        "types": {name: kind for name, kind in family["arguments"] if name not in constants},
        "constants": constants,
        **entry.member,
        "bytes": entry.binary_file.stat().st_size,
    }


def _describe_choice(entry: Entry) -> dict[str, Any]:
    names = {name: entry.family[name] for name in ("name", "chip")}
    return names | {"key": entry.member, "config": entry.content}


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*header)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(Text, row))
    if rows:
        Console(width=None if sys.stdout.isatty() else 200).print(table)


def _render(kernels: list[dict[str, Any]], choices: list[dict[str, Any]]) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    groups: dict[tuple[str, ...], list[int]] = {}
    for each in kernels:
        pointers = dict.fromkeys(kind for kind in each["types"].values() if kind.startswith("*"))
        chip = f"{each['chip']}, Triton {each['triton']}"
        row = each["name"], chip, " ".join(pointers), spell(each["constants"])
        groups.setdefault(row, []).append(each["bytes"])
    rows = [[*row, str(len(sizes)), str(-(-sum(sizes) // 1024))] for row, sizes in groups.items()]
    _print_table(["kernel", "for", "pointers", "constants", "binaries", "KiB"], sorted(rows))
    rows = [[it["name"], it["chip"], spell(it["key"]), spell(it["config"])] for it in choices]
    _print_table(["autotuned kernel", "for", "key", "choice"], sorted(rows))
    print(f"format {storage.FORMAT}, binaries: {len(kernels)}, choices: {len(choices)}")


def show(path: str, is_json: bool) -> int:
    bundle, problems = Bundle(path), []
    listed: dict[str, list[dict[str, Any]]] = {"kernels": [], "choices": []}
    shelves = (bundle.kernels, _describe_kernel), (bundle.choices, _describe_choice)
    for described, (shelf, describe) in zip(listed.values(), shelves, strict=True):
        for folder in shelf.list_all():
            try:
                described.append(describe(storage.read_entry(folder)))
            except BundleError as error:
                problems.append(str(error))
    if is_json:
        print(json.dumps({"format": storage.FORMAT, "problems": problems, **listed}, indent=2))
    else:
        _render(**listed)
        for problem in problems:
            print(f"error: {problem}")
    return int(bool(problems))
