"""A generated kernel with its launch, and how the same text runs in NumPy."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .numpy_language import OutOfBounds, Pointer, language, tile


class Buffer(NamedTuple):
    #: `float32` or `int32`, which hold every value exactly.
    data: np.ndarray
    #: Torch's name of the type on the device.
    dtype: str


class Address(NamedTuple):
    buffer: int
    offset: int


@dataclass
class LoopKernel:
    grid: tuple[int, ...] = ()
    options: dict[str, int] = field(default_factory=dict)
    buffers: list[Buffer] = field(default_factory=list)
    arguments: dict[str, int | Address] = field(default_factory=dict)
    body: list[str] = field(default_factory=list)

    @property
    def source(self):
        return "\n    ".join([f"def kernel({', '.join(self.arguments)}):", *self.body])

    def describe(self):
        dtypes = [buffer.dtype for buffer in self.buffers]
        return f"{self.source}\n\n{self.grid} {self.options}\n{self.arguments}\n{dtypes}"

    def bind(self, make_pointer):
        return [make_pointer(*x) if isinstance(x, Address) else x for x in self.arguments.values()]

    def run_reference(self):
        """The buffers afterwards, not yet rounded to their types."""
        memories = [_Memory(buffer.data) for buffer in self.buffers]
        arguments = self.bind(lambda index, offset: Pointer(memories[index], offset))
        tl = _language(self.grid)
        exec(self.source, scope := {"tl": tl})
        for ids in itertools.product(*map(range, self.grid)):
            tl.program_id = ids.__getitem__
            scope["kernel"](*arguments)
        return [memory.data for memory in memories]


class _Memory:
    """Does not look for races: that is slow, and these kernels are built without any."""

    def __init__(self, data):
        self.data = data.copy()

    def touch(self, offsets, program, writes):
        # NumPy itself rejects offsets past the end.
        if offsets.min(initial=0) < 0:
            raise OutOfBounds


def _language(grid):
    tl = language(0)
    load_masked = tl.load

    def load(pointer, mask=None, other=0):
        # Most tiles are whole, and the general way takes several times as long.
        if mask is not None and not np.asarray(mask).all():
            return load_masked(pointer, mask, other)
        pointer.memory.touch(pointer.offsets, 0, writes=False)
        return tile(pointer.memory.data.take(pointer.offsets))

    def dot(a, b, acc=0, out_dtype=None):
        return tile(np.matmul(a, b, dtype=np.float32, casting="unsafe") + acc, a.dtype)

    def atomic_add(pointer, value, mask=True, sem=None):
        tl.store(pointer, tl.load(pointer, mask) + value, mask)

    vars(tl).update(
        # What a kernel narrows is small enough to stay exact.
        float16=tl.float32,
        bfloat16=tl.float32,
        load=load,
        dot=dot,
        atomic_add=atomic_add,
        num_programs=grid.__getitem__,
        cdiv=lambda x, y: (x + y - 1) // y,
        range=lambda *bounds, flatten=False: range(*bounds),
        zeros=lambda shape, dtype: tile(np.zeros(shape, dtype)),
        full=lambda shape, value, dtype: tile(np.full(shape, value, dtype)),
    )
    return tl
