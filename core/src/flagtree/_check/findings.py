"""What the checked processes tell the command, through a folder with a file for each finding."""

from __future__ import annotations

import dataclasses
import json
import os
import uuid
from dataclasses import dataclass, field
from pathlib import Path

FOLDER_VARIABLE, TARGETS_VARIABLE = "FLAGTREE_CHECK_FOLDER", "FLAGTREE_CHECK_TARGETS"
FITS, FAILS, SKIPPED = "fits", "fails", "skipped by autotuning"


@dataclass
class Finding:
    """Of one specialisation of a kernel, for one target."""

    kernel: str
    #: The kernel's file and line.
    source: str
    constants: dict[str, str]
    target: str
    status: str = FITS
    #: The last stage that was compiled.
    reached: str | None = None
    memory: str | None = None
    used_bytes: int | None = None
    limit_bytes: int | None = None
    #: Why it does not fit, beginning with a file and a line.
    cause: str | None = None
    warnings: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        draft = folder / uuid.uuid4().hex
        draft.write_text(json.dumps(dataclasses.asdict(self)))
        os.replace(draft, draft.with_suffix(".json"))


def load_all(folder: Path) -> list[Finding]:
    found = [Finding(**json.loads(path.read_text())) for path in folder.glob("*.json")]
    fitting = {(each.source, each.target) for each in found if each.status == FITS}
    for each in found:
        if each.status == SKIPPED and (each.source, each.target) not in fitting:
            each.status = FAILS
    return sorted(
        found, key=lambda each: (each.kernel, each.source, each.target, str(each.constants))
    )
