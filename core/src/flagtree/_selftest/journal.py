"""The file in which a process that runs cases tells its supervisor how far it has come."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

#: A case has these states until it has an outcome.
WAITING, RUNNING = "not run", "running"
FAULTS = ("failed", "crashed", "hung")


@dataclass
class Case:
    #: `WAITING`, `RUNNING`, "passed", "skipped", "excluded", or one of `FAULTS`.
    state: str = WAITING
    detail: str = ""
    #: What the case has given to pytest's `record_property`.
    properties: dict[str, Any] = field(default_factory=dict)


class Journal:
    """Each line is a case's new state."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def write(self, name: str, case: Case) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps([name, vars(case)], default=str), file=file)

    def read(self) -> dict[str, Case]:
        # What follows the last line end is still being written.
        *lines, _ = self.path.read_text(encoding="utf-8").split("\n")
        return {name: Case(**fields) for name, fields in map(json.loads, lines)}
