"""What the checked processes tell the command, through a folder.

A process claims a launch by making a subfolder, and leaves its findings there.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

TARGETS_VARIABLE = "FLAGTREE_CHECK_TARGETS"
FITS, FAILS, SKIPPED = "fits", "fails", "skipped by autotuning"
_FILE = "findings.json"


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


def claim(folder: Path, key: str) -> Path | None:
    """None if another process has, or the command has ended."""
    place = folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()
    try:
        place.mkdir()
    except (FileExistsError, FileNotFoundError):
        return None
    return place


def save(place: Path, found: Iterable[tuple[str, Finding]]) -> None:
    """Each finding comes with the key of its launch."""
    draft = place / "draft"
    draft.write_text(json.dumps([(key, dataclasses.asdict(each)) for key, each in found]))
    draft.replace(place / _FILE)


def count(folder: Path) -> tuple[int, int]:
    """How many claims are finished, and how many there are."""
    return len(list(folder.glob(f"*/{_FILE}"))), len(list(folder.iterdir()))


def load_all(folder: Path) -> list[Finding]:
    found: dict[tuple[str, str, str], Finding] = {}
    for path in sorted(folder.glob(f"*/{_FILE}")):
        for key, fields in json.loads(path.read_text()):
            new = Finding(**fields)
            kept = found.setdefault((key, new.target, new.status), new)
            kept.warnings = sorted({*kept.warnings, *new.warnings})
    return sorted(
        found.values(),
        key=lambda each: (each.kernel, each.source, each.target, str(each.constants)),
    )
