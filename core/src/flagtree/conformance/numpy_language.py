"""As much of `triton.language` as generated kernels use, in NumPy: their reference.

It also rejects a kernel whose result Triton leaves open, such as one with a race.
"""

from types import SimpleNamespace

import numpy as np

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint32"]
FLOATS = ["float16", "float32", "float64"]


class Undefined(Exception):
    """The kernel has no single right result."""


class OutOfBounds(Undefined):
    pass


class Tile(np.ndarray):
    """Integer division rounds toward zero, as in C."""

    def __mod__(self, divisor):
        if np.any(divisor == 0) or np.any(divisor == -1):
            raise Undefined
        return tile(np.fmod(self, divisor))

    def __floordiv__(self, divisor):
        return tile(np.floor_divide(self - self % divisor, divisor))

    def to(self, dtype):
        return self.astype(dtype)


def tile(value, dtype=None):
    return np.array(value, dtype).view(Tile)


class Memory:
    """One buffer, with the program that last wrote and read each element."""

    NOBODY, SEVERAL = -1, -2

    def __init__(self, data):
        self.data = data.copy()
        self.writer, self.reader = np.full((2, len(data)), self.NOBODY, np.int8)

    def forget_accesses(self):
        """All programs have met, so nothing races with what they did before."""
        self.writer[:] = self.reader[:] = self.NOBODY

    def touch(self, offsets, program, writes):
        if np.any((offsets < 0) | (offsets >= len(self.data))):
            raise OutOfBounds
        others = [self.writer, self.reader] if writes else [self.writer]
        if not all(np.isin(owner[offsets], (self.NOBODY, program)).all() for owner in others):
            raise Undefined
        if writes:
            self.writer[offsets] = program
        else:
            alone = np.isin(self.reader[offsets], (self.NOBODY, program))
            self.reader[offsets] = np.where(alone, program, self.SEVERAL)


class Pointer:
    def __init__(self, memory, offsets):
        self.memory, self.offsets = memory, np.asarray(offsets, np.int64)

    def __add__(self, offsets):
        return Pointer(self.memory, self.offsets + np.asarray(offsets, np.int64))


def scan(inputs, axis, combine, reverse=False):
    """Doubles the distance in each step, so that equal terms add up as in a tree."""
    is_pair = isinstance(inputs, tuple)
    direction = slice(None, None, -1 if reverse else 1)
    lines = [tile(x).swapaxes(0, axis)[direction] for x in (inputs if is_pair else [inputs])]
    for distance in 2 ** np.arange(len(lines[0]).bit_length() - 1):
        results = combine(*(x[:-distance] for x in lines), *(x[distance:] for x in lines))
        for x, result in zip(lines, results if is_pair else [results], strict=True):
            x[distance:] = result
    outputs = tuple(x[direction].swapaxes(0, axis) for x in lines)
    return outputs if is_pair else outputs[0]


def reduce(inputs, axis, combine):
    running = scan(inputs, axis, combine)
    if isinstance(running, tuple):
        return tuple(x.take(-1, axis) for x in running)
    return running.take(-1, axis)


def language(program):
    """What stands for `tl` in the program with that id."""

    def load(pointer, mask=True, other=0, volatile=False):
        offsets, mask = np.broadcast_arrays(pointer.offsets, mask)
        pointer.memory.touch(offsets[mask], program, writes=False)
        data = pointer.memory.data
        return tile(np.where(mask, data[np.where(mask, offsets, 0)], other), data.dtype)

    def store(pointer, value, mask=True):
        offsets, value, mask = np.broadcast_arrays(pointer.offsets, value, mask)
        pointer.memory.touch(offsets[mask], program, writes=True)
        pointer.memory.data[offsets[mask]] = value[mask]
        if not np.array_equal(pointer.memory.data[offsets[mask]], value[mask], equal_nan=True):
            raise Undefined

    def atomic_add(pointer, value):
        old = pointer.memory.data[pointer.offsets]
        pointer.memory.data[pointer.offsets] += value
        return old

    def reduction(function):
        return lambda x, axis=None: tile(function.reduce(np.asarray(x), axis), x.dtype)

    return SimpleNamespace(
        **{name: np.dtype(name) for name in INTEGERS + FLOATS},
        int1=np.dtype(bool),
        # Generated kernels keep to the integers that bfloat16 holds exactly.
        bfloat16=np.dtype("float32"),
        atomic_add=atomic_add,
        associative_scan=scan,
        reduce=reduce,
        gather=np.take_along_axis,
        join=lambda x, y: tile(np.stack([x, y], -1)),
        split=lambda x: (x[..., 0], x[..., 1]),
        permute=np.transpose,
        load=load,
        store=store,
        program_id=lambda axis: tile(program, np.int32),
        arange=lambda start, end: tile(np.arange(start, end), np.int32),
        cast=tile,
        broadcast_to=lambda x, shape: tile(np.broadcast_to(x, shape)),
        where=lambda condition, x, y: tile(np.where(condition, x, y)),
        minimum=np.fmin,
        maximum=np.fmax,
        abs=np.abs,
        sum=reduction(np.add),
        max=reduction(np.fmax),
        min=reduction(np.fmin),
        cumsum=lambda x, axis: np.cumsum(x, axis, x.dtype),
        trans=np.transpose,
        reshape=np.reshape,
        dot=lambda a, b: tile(a.astype(np.float32) @ b.astype(np.float32)),
        debug_barrier=lambda: None,
    )
