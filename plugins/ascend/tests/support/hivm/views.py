"""Memrefs, and the operations that make one from another."""

import ast
import math
import re
from dataclasses import dataclass, replace

from hivm.syntax import Operation

_DYNAMIC = -(2**63)


class DependsOnData(Exception):
    """The kernel loops or sizes a copy by an element of a tile, which is not computed here."""


@dataclass(frozen=True)
class View:
    #: "gm" for global memory.
    space: str
    element_bytes: int
    #: None if it depends on a tile.
    address: int | None
    sizes: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()

    def count_bytes(self) -> int:
        return math.prod(self.sizes) * self.element_bytes

    def move(self, indices: list[int | None], strides: tuple[int, ...]) -> "View":
        if self.address is None or None in indices:
            return replace(self, address=None)
        offset = sum(index * stride for index, stride in zip(indices, strides, strict=True))
        return replace(self, address=self.address + offset * self.element_bytes)


def _list_dense_strides(sizes: tuple[int, ...], last: int = 1) -> tuple[int, ...]:
    return tuple(last * math.prod(sizes[dim + 1 :]) for dim in range(len(sizes)))


def make_dense(kind: str, address: int | None) -> View:
    shape, bits = re.match(r"memref<((?:[\d?]+x)*)\D+(\d*)", kind).groups()
    sizes = tuple(int(size) for size in shape.replace("?", "0").split("x")[:-1])
    space = re.search(r"address_space<(\w+)>", kind)
    element_bytes = -(-int(bits or 64) // 8)
    return View(
        space[1] if space else "", element_bytes, address, sizes, _list_dense_strides(sizes)
    )


def _take_part(operation: Operation, source: View, numbers: list[int | None]) -> View:
    dynamic = iter(numbers)
    offsets, sizes, steps = (
        [next(dynamic) if n == _DYNAMIC else n for n in operation.get_numbers(f"static_{name}")]
        for name in ("offsets", "sizes", "strides")
    )
    if None in sizes + steps:
        raise DependsOnData("the size of a copy")
    if operation.name == "memref.reinterpret_cast":
        return replace(source.move(offsets, (1,)), sizes=tuple(sizes), strides=tuple(steps))
    strides = [step * stride for step, stride in zip(steps, source.strides, strict=True)]
    static = operation.get_numbers("static_sizes")
    while len(sizes) > len(make_dense(operation.result_type, 0).sizes):
        dropped = static.index(1)
        del static[dropped], sizes[dropped], strides[dropped]
    moved = source.move(offsets, source.strides)
    return replace(moved, sizes=tuple(sizes), strides=tuple(strides))


def _regroup(operation: Operation, source: View, numbers: list[int]) -> View:
    groups = ast.literal_eval(operation.find(r"reassociation = (\[.*?\]\]|\[\])"))
    if operation.name == "memref.collapse_shape":
        sizes = tuple(math.prod(source.sizes[dim] for dim in group) for group in groups)
        inner = [max(group, key=lambda dim: (source.sizes[dim] > 1, dim)) for group in groups]
        return replace(source, sizes=sizes, strides=tuple(source.strides[dim] for dim in inner))
    dynamic, shape = iter(numbers), operation.get_numbers("static_output_shape")
    sizes = tuple(next(dynamic) if size == _DYNAMIC else size for size in shape)
    strides = [
        _list_dense_strides(tuple(sizes[dim] for dim in group), stride)
        for group, stride in zip(groups, source.strides, strict=True)
    ]
    return replace(source, sizes=sizes, strides=sum(strides, ()) or (1,) * len(sizes))


def derive(operation: Operation, source: View, *numbers: int | None) -> object:
    """The result of a `memref` operation that accesses nothing."""
    name = operation.name.removeprefix("memref.")
    if name in ("cast", "memory_space_cast"):
        return source
    if name == "extract_aligned_pointer_as_index":
        return source.address
    if name == "view":
        return make_dense(operation.result_type, source.move([numbers[0]], (1,)).address)
    if source.space != "gm":
        # On the chip, only the buffer is of interest.
        return None if name == "dim" else source
    if name == "dim":
        return source.sizes[numbers[0]]
    return (_regroup if name.endswith("_shape") else _take_part)(operation, source, list(numbers))
