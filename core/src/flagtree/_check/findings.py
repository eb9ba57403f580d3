"""What the checked processes find."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

TOOL = "check"
FITS = "fits"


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
    #: Those that the launch gave, such as `num_warps`.
    options: dict[str, str] = field(default_factory=dict)

    def describe_configuration(self) -> str:
        return ", ".join(
            f"{name}={value}" for name, value in (self.constants | self.options).items()
        )


def merge(saved: Iterable[tuple[str, dict[str, Any]]]) -> list[Finding]:
    """Each finding comes with the key of its launch."""
    found: dict[tuple[str, str, str], Finding] = {}
    for key, fields in saved:
        new = Finding(**fields)
        kept = found.setdefault((key, new.target, new.status), new)
        kept.warnings = sorted({*kept.warnings, *new.warnings})
    return sorted(
        found.values(),
        key=lambda each: (each.kernel, each.source, each.target, str(each.constants)),
    )
