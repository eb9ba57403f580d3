"""What the explained processes find."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

TOOL = "explain"
COMPILED = "compiled"


@dataclass(frozen=True)
class Remark:
    #: A file and a line. For a remark on the whole kernel, those of its `def`.
    place: str
    #: The text of that line.
    line: str
    topic: str
    #: "done" or "declined".
    status: str
    message: str
    advice: str


@dataclass
class Finding:
    """Of one binary."""

    kernel: str
    #: The kernel's file and line.
    source: str
    constants: dict[str, str]
    #: Launch options, such as `num_warps`.
    options: dict[str, str]
    target: str
    status: str = COMPILED
    #: Why it fails, beginning with a file and a line.
    cause: str | None = None
    remarks: list[Remark] = field(default_factory=list)


def merge(saved: Iterable[dict[str, Any]]) -> list[Finding]:
    """Specialisations of which there is the same to say count as one."""
    distinct = {repr(fields): fields for fields in saved}
    found = []
    for fields in distinct.values():
        remarks = [Remark(**each) for each in fields.pop("remarks")]
        found.append(Finding(**fields, remarks=remarks))
    return sorted(found, key=lambda each: (each.kernel, each.source, each.target, repr(each)))
