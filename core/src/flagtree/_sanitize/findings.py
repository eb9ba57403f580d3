"""What the sanitizer finds."""

from __future__ import annotations

from dataclasses import dataclass

TOOL = "sanitize"
ERROR, WARNING = "error", "warning"


@dataclass
class Side:
    """One lane of one program, at one operation."""

    place: str
    operation: str
    program: list[int]
    lane: list[int]

    def spell(self) -> str:
        lane = f", lane {self.lane}" if self.lane else ""
        return f"program {tuple(self.program)}{lane}"


@dataclass
class Finding:
    #: "out of bounds", "race", "undefined", "nan", "infinity" or "unchecked".
    kind: str
    severity: str
    kernel: str
    #: A file and a line.
    place: str
    message: str
    program: list[int] | None = None
    lane: list[int] | None = None
    argument: str | None = None
    #: In elements, from the argument's first.
    index: int | None = None
    #: The other side of a race, or the operation that a faulty value has reached.
    other: Side | None = None

    @property
    def key(self) -> tuple[str, ...]:
        """Findings with the same one are reported once."""
        return self.kind, self.place, self.argument or ""

    def spell(self) -> str:
        return f"{self.place}: {self.severity}: {self.kind} in {self.kernel}: {self.message}"
