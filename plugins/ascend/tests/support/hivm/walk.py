"""Runs the loops and branches of one core."""

import ctypes
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hivm import scalars, views
from hivm.syntax import Operation, Region, parse
from hivm.views import DependsOnData, View

_WAITS = ("hivm.hir.wait_flag", "hivm.hir.pipe_barrier")
_INTEGERS = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}


@dataclass(frozen=True)
class Copy:
    """A block copy, or a scalar access."""

    place: View
    is_write: bool
    #: The address on the chip, which alternates in a loop with double buffering.
    buffer: int | None
    operation: Operation


@dataclass(frozen=True)
class Flag:
    """A signal between cores."""

    number: int
    is_wait: bool
    is_between_vector_cores: bool = False


@dataclass(frozen=True)
class Wait:
    """Between the pipelines of one core."""


Event = Copy | Flag | Wait


class _Core:
    def __init__(self, sub_block: int, inputs: Sequence[range]) -> None:
        self.sub_block, self.inputs = sub_block, inputs
        self.values: dict[str, object] = {}
        self.events: list[Event] = []

    def run(self, region: Region, arguments: Sequence[object] = ()) -> list:
        """Returns the operands of its last operation."""
        self.values.update(zip(region.arguments, arguments, strict=True))
        operands = []
        for operation in region.operations:
            operands = [self.values.get(name) for name in operation.operands]
            results = self.step(operation, operands)
            if operation.regions:
                self.values.update(zip(operation.results, results, strict=True))
            elif operation.results:
                self.values[operation.results[0]] = results
        return operands

    def step(self, operation: Operation, operands: list) -> object:
        name = operation.name
        if function := scalars.find_function(operation):
            return None if None in operands else function(*operands)
        if operation.regions:
            return self.follow(operation, operands)
        if name == "arith.select":
            return None if operands[0] is None else operands[1 if operands[0] else 2]
        if name in ("memref.load", "memref.store"):
            return self.access_element(operation, operands)
        if name in ("hivm.hir.pointer_cast", "memref.alloca"):
            return views.make_dense(operation.result_type, operands[0] if operands else None)
        if name.startswith("memref."):
            return operands[0] and views.derive(operation, *operands)
        if name == "func.call":
            self.call(operation, [each for each in operands if isinstance(each, View)])
        elif name in _WAITS:
            self.events.append(Wait())
        elif name in ("hivm.hir.sync_block_set", "hivm.hir.sync_block_wait"):
            number = int(operation.find(r"static_flag_id = (\d+)") or operands[0])
            self.events.append(Flag(number, name.endswith("wait"), "SUBBLOCK" in operation.text))
        return {"hivm.hir.get_block_idx": 0, "hivm.hir.get_sub_block_idx": self.sub_block}.get(name)

    def follow(self, operation: Operation, operands: list) -> list:
        first = operation.regions[0]
        if operation.name == "scf.if":
            # A lane whose mask is not known counts as live.
            return self.run(first if operands[0] != 0 else operation.regions[1])
        if operation.name == "scf.for":
            if None in operands[:3]:
                raise DependsOnData("the bounds of a loop")
            carried = operands[3:]
            for index in range(*operands[:3]):
                carried = self.run(first, [index, *carried])
            return carried
        assert operation.name == "scf.while", operation.name
        while True:
            goes_on, *operands = self.run(first, operands)
            if goes_on is None:
                raise DependsOnData("the end of a loop")
            if not goes_on:
                return operands
            operands = self.run(operation.regions[1], operands)

    def access_element(self, operation: Operation, operands: list) -> int | None:
        is_write = operation.name == "memref.store"
        view, *indices = operands[is_write:]
        if not view or view.space != "gm":
            return None
        place = replace(view.move(indices, view.strides), sizes=(), strides=())
        self.events.append(Copy(place, is_write, None, operation))
        is_known = place.address is not None and any(place.address in each for each in self.inputs)
        if is_write or not is_known or not re.fullmatch(r"i\d+", operation.result_type):
            return None
        return _INTEGERS[place.element_bytes].from_address(place.address).value

    def call(self, operation: Operation, memrefs: list[View]) -> None:
        """The vendor's library takes the source of a copy first."""
        buffer = next((each.address for each in memrefs if each.space != "gm"), None)
        for position, view in enumerate(memrefs):
            if view.space == "gm" and view.count_bytes() > 0:
                self.events.append(Copy(view, position > 0, buffer, operation))


def walk_block(
    hivm: str, arguments: Sequence[int | None], inputs: Sequence[range] = ()
) -> dict[str, list[Event]]:
    """The events of each core of block 0. `arguments` are those of the HIVM's functions, with an
    address for each memref. Integers are read from this process's memory within `inputs`.
    """
    cores = {}
    for function in parse(hivm):
        if "hacc.entry" not in function.text:
            continue
        body = function.regions[0]
        passed = [
            views.make_dense(kind, value) if kind.startswith("memref") else value
            for kind, value in zip(body.types, arguments, strict=True)
        ]
        names = ["vector 0", "vector 1"][: 1 + ("hivm.part_of_mix" in function.text)]
        is_cube = "func_core_type<AIC>" in function.text
        for sub_block, name in enumerate(["cube"] if is_cube else names):
            core = _Core(sub_block, inputs)
            core.run(body, passed)
            cores[name] = core.events
    return cores
