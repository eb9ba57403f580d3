"""A seeded generator of random kernels. The same text runs in Triton and, as reference, in NumPy.

Each new statement is tried on the reference, and dropped if it makes the result undefined.
Accesses are masked against their buffer's ends only where they would otherwise pass them.
Odd seeds add programs that wait for each other, large tiles, boolean tiles and custom combiners.
"""

import contextlib
import itertools
import random
import textwrap
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from .generated_operations import COMBINERS, write_boolean, write_combination, write_movement
from .numpy_language import FLOATS, INTEGERS, Memory, OutOfBounds, Pointer, Undefined, language

#: Elements in a buffer, unless tiles are large. With any dtype, it starts and ends at a page.
SIZE = 16384
SCALARS = 3


@dataclass
class Kernel:
    """`kernel(p0, p1, p2, a0, a1, a2)` takes pointers, which may alias, and integers.

    If its programs wait for each other, `p3` leads to their flags.
    """

    programs: int
    buffers: list[np.ndarray]
    #: The buffer and the offset of each pointer.
    pointers: list[tuple[int, int]]
    scalars: list[int]
    body: list[str] = field(default_factory=list)
    #: The lines before which every program has to have done all earlier ones.
    meetings: list[int] = field(default_factory=list)

    @property
    def parameters(self):
        return [f"p{i}" for i in range(len(self.pointers))] + [f"a{i}" for i in range(SCALARS)]

    @property
    def source(self):
        body = textwrap.indent("\n".join(self.body), "    ")
        return f"def kernel({', '.join(self.parameters)}):\n{body}\n" + COMBINERS * any(
            call in body for call in ("tl.reduce", "tl.associative_scan")
        )

    def run_reference(self):
        """The buffers afterwards."""
        memories = [Memory(buffer) for buffer in self.buffers]
        arguments = [*(Pointer(memories[i], at) for i, at in self.pointers), *self.scalars]
        shared = dict(zip(self.parameters, arguments, strict=True))
        shared.update(triton=SimpleNamespace(jit=lambda function: function), tl=language(0))
        exec(COMBINERS, shared)
        scopes = [shared | {"tl": language(program)} for program in range(self.programs)]
        for start, end in itertools.pairwise([0, *self.meetings, None]):
            code = compile("\n".join(self.body[start:end]), "<generated>", "exec")
            for memory in memories:
                memory.forget_accesses()
            for scope in scopes:
                with np.errstate(all="ignore"):
                    exec(code, scope)
        return [memory.data for memory in memories]


class _Generator:
    def __init__(self, seed, missing_dtypes, needs_barriers):
        self.random, data = random.Random(seed), np.random.default_rng(seed)
        self.missing_dtypes, self.needs_barriers = missing_dtypes, needs_barriers
        self.is_rich = seed % 2 == 1
        pick = self.pick
        shapes = (1, 1024), (1, 256), (1, 16), (4, 64), (16, 16), (32, 32), (64, 2), (8, 1)
        if self.is_rich and self.random.random() < 0.25:
            shapes = (1, 16384), (128, 128), (4, 4096), (2048, 8)
        self.rows, self.columns = pick(*shapes)
        #: Of stored expressions. A vendor's compiler may take minutes for long kernels.
        self.depth = 1 if self.is_rich else 2
        self.has_dots = self.rows == self.columns >= 16
        self.size = max(SIZE, 8 * self.rows * self.columns)
        known = INTEGERS + 2 * FLOATS + ["bool", "bool"] * self.is_rich
        dtypes = self.random.choices([each for each in known if each not in missing_dtypes], k=3)
        buffers = [data.integers(-120, 120, self.size) for _ in dtypes]
        buffers = [
            (each * 0.3 if dtype in FLOATS else each > 0 if dtype == "bool" else each).astype(dtype)
            for each, dtype in zip(buffers, dtypes, strict=True)
        ]
        pointers = [(pick(i, i, 0), pick(0, 0, 1, 16, 100, 4096)) for i in range(3)]
        sizes = self.rows, self.columns, self.rows * self.columns
        scalars = [
            pick(pick(*sizes) + pick(-3, -1, 0, 5), self.random.randint(-9, 99), 1)
            for _ in range(SCALARS)
        ]
        self.kernel = Kernel(pick(1, 1, 2, 3), buffers, pointers, scalars)
        self.kernel.body = [
            f"r, c = tl.arange(0, {self.rows})[:, None], tl.arange(0, {self.columns})[None, :]",
            "pid = tl.program_id(0)",
            *(f"s{i} = tl.cast(a{i}, tl.int32)" for i in range(SCALARS)),
        ]
        self.shape = f"({self.rows}, {self.columns})"
        #: The names in scope: `int32` scalars, and whole tiles with their dtypes.
        self.scalars = ["pid", *(f"s{i}" for i in range(SCALARS))]
        self.tiles = {}
        #: Offset tiles that the enclosing loops advance.
        self.moving = []
        self.names = 0
        #: Whose part of the buffers this program works on.
        self.owner = "pid"

    def pick(self, *choices):
        return self.random.choice(choices)

    def one_of(self, *makers):
        return self.pick(*makers)()

    def new_name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def whole(self, text):
        return f"tl.broadcast_to({text}, {self.shape})"

    def scalar(self):
        number = self.pick(
            0, 1, 2, 3, -1, 7, 64, self.columns, self.columns - 1, self.rows, 2**31 - 9
        )
        return self.pick(
            *self.scalars,
            f"tl.cast({number}, tl.int32)",
            f"({self.pick(*self.scalars)} + {number})",
        )

    def index(self, depth=2):
        """An `int32` expression that broadcasts to the tile."""
        if depth == 0:
            flat = f"(r * {self.pick(self.columns, self.scalar())} + c)"
            return self.pick("r", "c", "c", flat, flat, *2 * self.moving)
        inner = self.index(depth - 1)
        return self.one_of(
            lambda: inner,
            lambda: f"({inner} {self.pick('+', '+', '-', '*')} {self.scalar()})",
            lambda: f"({self.scalar()} - {inner})",
            lambda: f"({inner} {self.pick('+', '+', '-', '*', '^')} {self.index(depth - 1)})",
            lambda: f"({inner} {self.pick('%', '//')} {self.scalar()})",
            lambda: f"({inner} {self.pick('<<', '>>')} {self.pick(1, 3, 29)})",
            lambda: f"tl.{self.pick('minimum', 'maximum')}({inner}, {self.scalar()})",
            lambda: f"tl.where({self.mask(0)}, {inner}, {self.scalar()})",
            lambda: f"{inner}.to(tl.{self.pick(*INTEGERS)}).to(tl.int32)",
            lambda: (
                f"({inner} + {self.value(0, 'int32')})" if self.random.random() < 0.3 else inner
            ),
        )

    def mask(self, depth=1):
        if depth and self.is_rich and self.random.random() < 0.1:
            return write_boolean(self, 1)
        if depth and self.random.random() < 0.5:
            return f"({self.mask(depth - 1)} {self.pick('&', '&', '|')} {self.mask(depth - 1)})"
        cast = self.pick("", "", "", ".to(tl.int64)", ".to(tl.uint32)", ".to(tl.int8)")
        sides = [
            self.index(self.pick(0, depth)) + cast,
            self.pick(self.scalar(), self.scalar(), self.index(0)) + cast,
        ]
        self.random.shuffle(sides)
        return f"({sides[0]} {self.pick('<', '<', '<=', '>', '>=', '!=')} {sides[1]})"

    def convert(self, text, source, target):
        if source in FLOATS and target in INTEGERS:
            text = f"tl.where(tl.abs({text}) < 100, {text}, 0).to(tl.int32)"
        return f"{text}.to(tl.{target})"

    def value(self, depth, dtype):
        """A whole tile, whose value does not depend on the order of any sum."""
        if dtype == "int1":
            return write_boolean(self, depth)
        if depth == 0:
            if not self.tiles:
                return f"{self.whole(self.index(0))}.to(tl.{dtype})"
            name = self.pick(*self.tiles)
            return self.convert(name, self.tiles[name], dtype)
        x, y = self.value(depth - 1, dtype), self.value(self.random.randrange(depth), dtype)
        axis = self.pick(0, 1)
        spread = ("[None, :]", "[:, None]")[axis]
        small = f"({self.value(0, 'int32')} & 3)"
        choices = [
            f"({x} {self.pick('+', '-', '*')} {y})",
            f"tl.{self.pick('minimum', 'maximum')}({x}, {y})",
            f"tl.where({self.pick(self.mask(), f'{x} < {y}')}, {x}, {y})",
            f"({x} + tl.{self.pick('max', 'min')}({y}, {axis}){spread}.to(tl.{dtype}))",
            f"({x} + tl.sum({small}, {axis}){spread}.to(tl.{dtype}))",
            f"({x} - tl.cumsum({small}, {axis}).to(tl.{dtype}))",
            f"tl.reshape(tl.trans({x}), {self.shape})",
        ]
        if self.has_dots:
            product = f"tl.dot({small}.to(tl.float16), tl.trans({small}).to(tl.float16))"
            choices.append(f"({x} + {product}.to(tl.int32).to(tl.{dtype}))")
        if self.is_rich and self.random.random() < 0.6:
            return self.one_of(
                lambda: f"({x} + {write_combination(self)}.to(tl.{dtype}))",
                lambda: f"tl.where({write_boolean(self, depth)}, {x}, {y})",
                lambda: f"({x} + {write_boolean(self, depth)}.to(tl.{dtype}))",
                lambda: write_movement(self, x, y),
            )
        return self.pick(*choices)

    def access(self, writes):
        """Two versions of a load or store: as drawn, and also masked against the buffer's ends."""
        which = self.random.randrange(3)
        buffer, start = self.kernel.pointers[which]
        dtype = self.kernel.buffers[buffer].dtype.name.replace("bool", "int1")
        own = f"{self.owner} * {2 * self.rows * self.columns} + {self.pick(0, 0, 5, -3)}"
        plain = self.pick(
            f"r * {self.columns} + c", f"c * {self.rows} + r", f"r * {2 * self.columns} - c"
        )
        offset = self.pick(plain, f"{plain} + {self.scalar()}", self.index(), self.index(3))
        offset = f"({offset}){self.pick('', '', '.to(tl.int64)')}"
        name = self.new_name("o")
        setup = (
            f"{name} = {self.whole(f'{offset} + ({own})' if writes or self.pick(0, 1) else offset)}"
        )
        mask = self.pick(None, self.mask(), self.mask(2))
        inside = f"({name} >= {-start}) & ({name} < {self.size - start})"
        number = "1" if dtype == "int1" else "3"
        value = (
            self.value(self.depth, dtype)
            if writes
            else self.pick("0", number, self.value(0, dtype))
        )
        result = None if writes else (self.new_name("v"), dtype)

        def spell(mask):
            if writes:
                text = f"tl.store(p{which} + {name}, {value}{f', {mask}' if mask else ''})"
            else:
                masking = f", {mask}, {value}" if mask else ""
                text = f"{result[0]} = tl.load(p{which} + {name}{masking})"
            # On a GPU, only a barrier orders the accesses of a program's threads.
            return [setup, text, *["tl.debug_barrier()"] * self.needs_barriers]

        return [spell(mask), spell(f"{mask} & {inside}" if mask else inside)], result

    def try_adding(self, versions, indent):
        for lines in versions:
            count = len(self.kernel.body)
            self.kernel.body += [" " * indent + line for line in lines]
            try:
                self.kernel.run_reference()
                return True
            except Undefined as error:
                del self.kernel.body[count:]
                if not isinstance(error, OutOfBounds):
                    break
        return False

    @contextlib.contextmanager
    def scope(self):
        saved = list(self.scalars), dict(self.tiles)
        yield
        self.scalars, self.tiles = saved

    def add_block(self, indent):
        """A loop or a branch, in which an offset tile advances."""
        counter, moving = self.new_name("i"), self.new_name("m")
        step = self.pick(self.scalar(), self.scalar(), self.index(0))
        is_loop = self.pick(True, True, False)
        head = (
            f"for n{counter} in range({self.pick('3', 's0 & 3', '1, 6, 2')}):"
            if is_loop
            else f"if {self.scalar()} > 2:"
        )
        lines = [
            f"{moving} = {self.whole(self.index(1))}",
            head,
            f"    {moving} = {moving} + {step}",
        ]
        lines += [f"    {counter} = tl.cast({'n' + counter if is_loop else 1}, tl.int32)"]
        if not self.try_adding([lines], indent):
            return
        with self.scope():
            self.scalars.append(counter)
            self.moving.append(moving)
            self.add_statements(self.depth + self.pick(0, 1), indent + 4)
            self.moving.pop()
        self.tiles[moving] = "int32"

    def add_meeting(self):
        """All programs wait for each other, and then each takes another's part of the buffers."""
        kernel, count = self.kernel, self.kernel.programs
        flags = f"p3 + {count * len(kernel.meetings)}"
        if self.pick(True, False):
            arrive = f"tl.atomic_add({flags}, 1)"
            polls = [f"tl.load({flags}, volatile=True) < {count}"]
            # Ascend refuses to loop on an atomic's result in a kernel with a dot.
            if not self.has_dots:
                polls.append(f"tl.atomic_add({flags}, 0) < {count}")
            waits = [self.pick(*polls)]
        else:
            arrive = f"tl.store({flags} + pid, 1)"
            waits = [f"tl.load({flags} + {other}, volatile=True) == 0" for other in range(count)]
        kernel.body += ["tl.debug_barrier()", arrive]
        kernel.meetings.append(len(kernel.body))
        for wait in waits:
            kernel.body += [f"while {wait}:", "    pass"]
        kernel.body.append("tl.debug_barrier()")
        self.owner = f"(pid + {len(kernel.meetings)}) % {count}"

    def add_exchanges(self):
        self.kernel.programs = self.pick(2, 2, 3)
        self.kernel.buffers.append(np.zeros(1024, np.int32))
        self.kernel.pointers.append((len(self.kernel.buffers) - 1, 0))
        for _ in range(self.pick(1, 1, 1, 2)):
            self.add_access(writes=False, indent=0)
            self.add_statements(self.pick(0, 1), indent=0)
            self.add_meeting()
            self.add_access(writes=True, indent=0)

    def add_statements(self, count, indent):
        for _ in range(count):
            kind = self.pick("load", "load", "store", "store", "update", "block")
            if kind == "block" and indent < 8:
                self.add_block(indent)
            elif kind == "update" and self.tiles:
                name = self.pick(*self.tiles)
                self.try_adding([[f"{name} = {self.value(self.depth, self.tiles[name])}"]], indent)
            else:
                self.add_access(kind == "store", indent)

    def add_access(self, writes, indent):
        for _ in range(4):
            versions, result = self.access(writes)
            if self.try_adding(versions, indent):
                self.tiles.update([result] if result else [])
                return


def generate(seed, missing_dtypes=(), needs_barriers=True):
    """Without `needs_barriers`, the kernel counts on a program's accesses keeping their order."""
    generator = _Generator(seed, missing_dtypes, needs_barriers)
    has_flags = "int32" not in missing_dtypes
    if generator.is_rich and generator.pick(True, False, False) and has_flags:
        generator.add_exchanges()
    else:
        generator.add_access(writes=False, indent=0)
        generator.add_statements(2 * generator.depth, indent=0)
    generator.add_access(writes=True, indent=0)
    return generator.kernel
