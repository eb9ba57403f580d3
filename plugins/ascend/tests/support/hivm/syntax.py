"""Reads HIVM in MLIR's generic form, in which every operation has the same syntax."""

import re
import subprocess
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

_VALUE = r"%[\w#]+"
_OPERATION = re.compile(r'(?:(%\w+)(?::(\d+))? = )?"([\w.]+)"\((.*?)\)(.*)')


@dataclass
class Region:
    arguments: list[str] = field(default_factory=list)
    #: Of the arguments, each followed by any attributes.
    types: list[str] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)


@dataclass(eq=False)
class Operation:
    name: str
    results: list[str]
    operands: list[str]
    #: Its attributes and types.
    text: str
    regions: list[Region] = field(default_factory=list)

    def find(self, pattern: str) -> str:
        found = re.search(pattern, self.text)
        return found[1] if found else ""

    def get_numbers(self, attribute: str) -> list[int]:
        listed = self.find(rf"{attribute} = array<i\d+:?([^>]*)>")
        return [int(number) for number in listed.split(",") if number]

    @property
    def result_type(self) -> str:
        return self.text.rpartition(") -> ")[2]


def parse(hivm: str) -> list[Operation]:
    """The functions of a module."""
    tool = Path(find_spec("ascendnpuir").origin).parent / "bin/bishengir-opt"
    command = [tool, "--mlir-print-op-generic", "--mlir-print-local-scope"]
    printed = subprocess.run(command, input=hivm, capture_output=True, text=True, check=True)
    top = Operation("", [], [], "", [Region()])
    enclosing = [top]
    for line in map(str.strip, printed.stdout.splitlines()):
        region = enclosing[-1].regions[-1]
        if line.startswith("^"):
            region.arguments = re.findall(_VALUE, line)
            region.types = re.split(rf"{_VALUE}: ", line)[1:]
        elif line == "}, {":
            enclosing[-1].regions.append(Region())
        elif line.startswith("})"):
            enclosing.pop().text += line
        elif line:
            result, count, name, operands, text = _OPERATION.fullmatch(line).groups()
            results = [f"{result}#{n}" for n in range(int(count))] if count else [result]
            operation = Operation(name, results * bool(result), re.findall(_VALUE, operands), text)
            region.operations.append(operation)
            if text.endswith("({"):
                operation.regions.append(Region())
                enclosing.append(operation)
    return top.regions[0].operations[0].regions[0].operations
