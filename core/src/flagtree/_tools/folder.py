"""What the wrapped processes tell a tool, through a folder.

A process claims a launch by making a subfolder, and leaves its findings there.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flagtree._environment import name_variable

_FILE = "findings.json"


def claim(tool: str, key: str) -> Path | None:
    """None if another process has, or the command has ended."""
    folder = Path(os.environ[name_variable(tool, "FOLDER")])
    place = folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()
    try:
        place.mkdir()
    except (FileExistsError, FileNotFoundError):
        return None
    return place


def save(place: Path, found: list[Any]) -> None:
    draft = place / "draft"
    draft.write_text(json.dumps(found))
    draft.replace(place / _FILE)


def count(folder: Path) -> tuple[int, int]:
    """How many claims are finished, and how many there are."""
    return len(list(folder.glob(f"*/{_FILE}"))), len(list(folder.iterdir()))


def load_all(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob(f"*/{_FILE}")):
        yield from json.loads(path.read_text())
