"""What the wrapped processes tell a tool, through a folder.

A process claims a launch by making a subfolder, and leaves its findings there.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flagtree._environment import name_variable

_FILE = "findings.json"
_NOTE = ".note"


def _locate(tool: str, key: str) -> Path:
    folder = Path(os.environ[name_variable(tool, "FOLDER")])
    return folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()


def add_note(tool: str, content: Any) -> None:
    """Tells of something that is no launch. Equal notes count once."""
    text = json.dumps(content)
    draft = _locate(tool, text).with_suffix(f".{os.getpid()}")
    with contextlib.suppress(FileNotFoundError):
        draft.write_text(text)
        draft.replace(draft.with_suffix(_NOTE))


def load_notes(folder: Path) -> list[Any]:
    """The oldest first."""
    paths = sorted(folder.glob(f"*{_NOTE}"), key=lambda path: path.stat().st_mtime_ns)
    return [json.loads(path.read_text()) for path in paths]


def claim(tool: str, key: str) -> Path | None:
    """None if another process has, or the command has ended."""
    place = _locate(tool, key)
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
    return len(list(folder.glob(f"*/{_FILE}"))), sum(map(Path.is_dir, folder.iterdir()))


def load_all(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob(f"*/{_FILE}")):
        yield from json.loads(path.read_text())
