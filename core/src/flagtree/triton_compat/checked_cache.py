"""Keeps a damaged entry of Triton's kernel cache from being loaded."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

_DIGEST_FILE = "entry.sha256"


def _digest(group: dict[str, str]) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(group.items()):
        digest.update(name.encode() + hashlib.sha256(Path(path).read_bytes()).digest())
    return digest.hexdigest()


class CheckedCache:
    """Wraps a cache manager. An entry whose files have changed counts as missing."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __getattr__(self, name: str) -> Any:
        return getattr(self._manager, name)

    def put_group(self, name: str, group: dict[str, str]) -> Any:
        digest_path = self._manager.put(_digest(group), _DIGEST_FILE, binary=False)
        return self._manager.put_group(name, {**group, _DIGEST_FILE: digest_path})

    def get_group(self, name: str) -> dict[str, str] | None:
        try:
            group = dict(self._manager.get_group(name) or {})
            recorded = Path(group.pop(_DIGEST_FILE)).read_text()
            return group if recorded == _digest(group) else None
        except (OSError, ValueError, KeyError, AttributeError, TypeError):
            # The list of the entry's files may itself be damaged, in any way.
            return None
