"""Writes a kernel's text, and makes up its arguments along the way."""

import contextlib
from typing import NamedTuple

import numpy as np

from .loop_kernel import Address, Buffer, LoopKernel

#: Stands for NaN among integers.
POISON = 90


class Matrix(NamedTuple):
    """The names of a pointer and of its strides."""

    name: str
    batch: str
    row: str
    column: str

    def at(self, rows, columns, batch=None):
        base = f"{self.name} + {batch} * {self.batch}" if batch else self.name
        return f"{base} + {rows}[:, None] * {self.row} + {columns}[None, :] * {self.column}"


def masking(*conditions, other=None):
    """The last arguments of an access. Empty conditions are left out."""
    mask = " & ".join(f"({condition})" for condition in conditions if condition)
    return f", mask={mask}" + ("" if other is None else f", other={other}") if mask else ""


class Writer:
    def __init__(self, choices, missing_dtypes):
        self.random, self.data = choices, np.random.default_rng(choices.getrandbits(32))
        self.missing_dtypes = missing_dtypes
        self.kernel = LoopKernel()
        self.depth = self.names = 0
        #: How often a size or a stride is no multiple of 16. Fast paths need all to be.
        self.untidiness = self.pick(0, 0, 0.2, 0.6)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def pick_dtype(self, *dtypes):
        return self.pick(*[x for x in dtypes if x not in self.missing_dtypes] or ["float16"])

    def wants_table(self, probability):
        return self.chance(probability) and "int32" not in self.missing_dtypes

    def new_name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def emit(self, *lines):
        self.kernel.body += ["    " * self.depth + line for line in lines]

    def let(self, prefix, value):
        name = self.new_name(prefix)
        self.emit(f"{name} = {value}")
        return name

    @contextlib.contextmanager
    def block(self, head):
        self.emit(head)
        self.depth += 1
        yield
        self.depth -= 1

    def argument(self, prefix, value):
        name = self.new_name(prefix)
        self.kernel.arguments[name] = value
        return name

    def pointer(self, prefix, data, dtype, offset=0):
        data = np.asarray(data, np.int32 if "int" in dtype else np.float32)
        self.kernel.buffers.append(Buffer(data, dtype))
        return self.argument(prefix, Address(len(self.kernel.buffers) - 1, offset))

    def table(self, prefix, values):
        return self.pointer(prefix, values, "int32")

    def alias(self, name, distance=0):
        """Another argument that points into the same buffer."""
        buffer, offset = self.kernel.arguments[name]
        return self.argument("alias", Address(buffer, offset + distance))

    def small(self, *shape):
        return self.data.integers(-2, 3, shape, np.int8)

    def size(self, blocks, block):
        """A size that takes that many blocks."""
        cut = self.random.randrange(block) if self.chance(self.untidiness) else self.pick(0, 0, 16)
        return blocks * block - cut % block

    def matrix(self, prefix, values, dtype, transposed=0.5, margin=0):
        """A batch of matrices, with poison between the rows and `margin` more around each."""
        is_transposed = self.chance(transposed)
        values = values.swapaxes(1, 2) if is_transposed else values
        batches, rows, columns = values.shape
        stride = -(-columns // 16) * 16 + self.pick(0, 0, 16, 48) + margin
        start = margin + self.pick(0, 0, 16)
        if self.chance(self.untidiness):
            stride += self.pick(1, 1, 2, 4, 8)
            start += self.pick(0, 0, 0, 1, 2)
        poison = np.int32(POISON) if "int" in dtype else np.float32("nan")
        data = np.full(start + batches * rows * stride, poison)
        data[start:].reshape(batches, rows, stride)[..., :columns] = values
        name = self.pointer(prefix, data, dtype, start)
        strides = (1, stride) if is_transposed else (stride, 1)
        return Matrix(name, *(self.argument("s", x) for x in (rows * stride, *strides)))

    def output(self, shape, dtype, transposed=0.15):
        values = np.broadcast_to(POISON if "int" in dtype else np.nan, shape)
        return self.matrix("out", values, dtype, transposed)
