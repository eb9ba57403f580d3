"""Generated kernels with loops around dots: the grid, and all that surrounds the loops."""

import contextlib
import math

from .dot_steps import Axis, DotLoop, spread
from .loop_writer import Writer, masking

#: What an A100 has.
SHARED_BYTES = 160 << 10
#: The steps of all programs together, which keeps the reference quick.
STEPS = 150


class DotLoops(Writer):
    def write(self):
        """Returns whether the kernel fits shared memory."""
        self.choose_shapes()
        plain = [None] * (16 if self.is_crowded else 6)
        self.outer = self.pick(*plain, "for", "flatten", "flatten", "while")
        self.emit(
            f"M = {self.argument('M', self.sizes[0])}", f"N = {self.argument('N', self.sizes[1])}"
        )
        with self.each_tile():
            self.m, self.n = self.axis(0), self.axis(1)
            self.emit(f"acc = {self.zeros}")
            reads_back = self.is_16_bit and not self.is_crowded and self.outer != "flatten"
            if reads_back and self.chance(0.2):
                if self.chance(0.5):
                    self.add_loop()
                self.read_back()
            else:
                self.add_loops()
            self.finish()

        # Whatever converts the result's layout may be live together with the operands.
        held = 2 * self.held_elements + math.prod(self.blocks) * (4 if self.outer else 1)
        stages = min(self.pick(1, 2, 3, 3, 4, 4), (SHARED_BYTES - held) // (2 * self.step_elements))
        warps = self.pick(4, 8, 8) if self.blocks[0] == 128 else self.pick(4, 4, 4, 8)
        if math.prod(self.blocks) > 128 * 128:
            warps = 8
        self.kernel.options = {"num_warps": warps, "num_stages": stages}
        return stages > 0

    def choose_shapes(self):
        pick = self.pick
        self.dtype = self.pick_dtype(*["float16", "bfloat16"] * 7, "int8", "float8_e5m2")
        self.is_integer, self.is_16_bit = self.dtype == "int8", self.dtype.endswith("16")
        self.sums = "int32" if self.is_integer else "float32"
        self.has_atomics = self.sums not in self.missing_dtypes
        #: Whether there are more programs than a GPU runs at once.
        self.is_crowded = self.chance(0.22)
        #: Whether the loops are equally long in all programs.
        self.is_even = self.chance(0.8 if self.is_crowded else 0.55)
        if self.is_crowded:
            self.blocks, self.tiles = pick(
                ((64, 32), (pick(29, 31), 7, 3)),
                ((64, 32), (pick(25, 27), 25, 1)),
                ((128, 64), (pick(14, 15), 5, 4)),
            )
            self.most_steps = pick(2, 3)
        else:
            self.blocks = pick(16, 32, *[64, 128] * 4), pick(*[32, 64, 64, 128, 128] * 3, 256)
            self.tiles = pick(1, 2, 3, 5), pick(1, 1, 2, 3), pick(1, 1, 2)
            self.most_steps = STEPS // math.prod(self.tiles)
        self.sizes = [self.size(*pair) for pair in zip(self.tiles, self.blocks, strict=False)]
        self.zeros = f"tl.zeros({self.blocks}, tl.{self.sums})"
        self.held_elements = self.step_elements = 0

    @contextlib.contextmanager
    def each_tile(self):
        """Defines the tile's coordinates `pm`, `pn` and `pz`, and the program's number `pid`."""
        count = math.prod(self.tiles)
        self.emit("pid = tl.program_id(0)")
        if not self.outer:
            self.split_grid()
            if self.wants_table(0.15):
                self.emit(f"if {self.flag()}:", "    return")
            yield
            return
        self.kernel.grid = (min(count, self.pick(50, 140) if self.is_crowded else self.pick(1, 3)),)
        end, step = (
            self.argument("tiles", count),
            self.pick("tl.num_programs(0)", *self.kernel.grid),
        )
        flatten = ", flatten=True" * (self.outer == "flatten")
        head = f"for tile in tl.range(pid, {end}, {step}{flatten}):"
        if self.outer == "while":
            self.emit("tile = pid")
            head = f"while tile < {end}:"
        with self.block(head):
            self.split("tile", [0, 1, 2])
            yield
            if self.outer == "while":
                self.emit(f"tile += {step}")

    def split_grid(self):
        groups = self.pick(
            [[0, 1, 2]], [[1, 0], [2]], [[0], [1, 2]], [[0], [1], [2]], [[2], [1], [0]]
        )
        self.kernel.grid = tuple(math.prod(self.tiles[i] for i in group) for group in groups)
        for axis, group in enumerate(groups):
            self.split(f"tl.program_id({axis})", group)
            if axis:
                self.emit(f"pid = pid * tl.num_programs({axis}) + tl.program_id({axis})")

    def split(self, number, dimensions):
        for i in dimensions[:-1]:
            count = f"tl.cdiv({'MN'[i]}, {self.blocks[i]})"
            self.emit(f"p{'mn'[i]} = {number} % {count}")
            number = f"{number} // {count}"
        self.emit(f"p{'mnz'[dimensions[-1]]} = {number}")

    def flag(self):
        """A condition that holds for some rows of tiles, but not for the last."""
        flags = [self.chance(0.4) for _ in range(self.tiles[0] - 1)]
        return f"tl.load({self.table('flags', [*flags, False])} + pm) != 0"

    def axis(self, i):
        index, bound, size, block = f"r{'mn'[i]}", "MN"[i], self.sizes[i], self.blocks[i]
        self.emit(f"{index} = p{'mn'[i]} * {block} + tl.arange(0, {block})")
        inside = f"{index} < {bound}"
        if self.wants_table(0.1):
            rows = self.table("rows", self.data.integers(0, size, size))
            index = self.let("r", f"tl.load({rows} + {index}{masking(inside, other=0)})")
            inside = self.pick(inside, "")
        elif self.chance(0.35):
            index = self.let(
                "r", self.pick(f"{index} % {bound}", f"tl.where({inside}, {index}, 0)")
            )
            inside = ""
        elif size % block == 0:
            inside = self.pick(inside, "")
        return Axis(index, inside, size, block)

    def batched(self, shape):
        """A new operand, and which of its batches this tile takes."""
        batches, batch = self.tiles[2], "pz"
        if self.wants_table(0.12):
            batches, table = 2, self.table("experts", self.data.integers(0, 2, self.tiles[0]))
            batch = self.let("expert", f"tl.load({table} + pm){self.pick('', '.to(tl.int64)')}")
        return self.matrix("x", self.small(batches, *shape), self.dtype), batch

    def hold(self, rows, columns):
        """An operand that is loaded before the loop."""
        self.held_elements += rows.block * (columns.block + 128)
        matrix, batch = self.batched((rows.size, columns.size))
        mask = masking(spread(rows.inside, 0), spread(columns.inside, 1), other=0.0)
        return self.let("held", f"tl.load({matrix.at(rows.index, columns.index, batch)}{mask})")

    def shrink(self, value):
        """Makes a sum small enough to be an operand again."""
        return f"(({value}.to(tl.int32) & 3) - 1).to(tl.float32).to(tl.{self.dtype})"

    def add_loop(self):
        kinds = [DotLoop.product] * 3 + [DotLoop.scaled_product]
        if self.blocks[1] <= 128:
            kinds.append(DotLoop.two_products)
            if self.is_16_bit:
                kinds += [DotLoop.attention] * 3 + [DotLoop.backward]
        self.pick(*kinds)(DotLoop(self))

    def add_loops(self):
        if self.chance(0.85):
            self.add_loop()
            if self.chance(0.2) and not self.is_crowded:
                self.add_loop()
            return
        with self.block(f"if {self.flag() if self.wants_table(0.4) else '(pm + pn) % 3 != 1'}:"):
            self.add_loop()
        with self.block("else:"):
            if self.chance(0.5):
                self.add_loop()
            else:
                self.emit("acc += 7")

    def read_back(self):
        """A loop over what the program has stored, in this tile or in the one before."""
        height, width = self.blocks
        block = self.pick(32, min(width, 64))
        self.step_elements = max(self.step_elements, block * (height + width))
        self.held_elements += height * width
        shape = math.prod(self.kernel.grid), height, width
        written = read = self.matrix("scratch", self.small(*shape), self.dtype, transposed=0.2)
        is_read = self.chance(0.65)
        if not is_read:
            read = self.matrix("x", self.small(*shape), self.dtype)
        elif self.chance(0.5):
            read = written._replace(name=self.alias(written.name))
        weights = self.matrix("x", self.small(1, width, width), self.dtype)
        rows, columns = f"tl.arange(0, {height})", f"tl.arange(0, {width})"
        value = self.shrink("(acc + (rm[:, None] // 3 + rn[None, :] // 5))")
        barrier = ["tl.debug_barrier()"] * is_read
        store = [*barrier, f"tl.store({written.at(rows, columns, 'pid')}, {value})", *barrier]
        is_late = self.outer and self.chance(0.5)
        self.emit(*[] if is_late else store)
        k = self.new_name("k")
        with self.block(f"for {k} in range(0, {self.argument('K', width)}, {block}):"):
            inner = self.let("rk", f"{k} + tl.arange(0, {block})")
            a, b = read.at(rows, inner, "pid"), weights.at(inner, columns)
            self.emit(f"acc = tl.dot(tl.load({a}), tl.load({b}), acc)")
        self.emit(*store if is_late else [])

    def finish(self):
        if self.chance(0.3):
            dtype = "int32" if self.is_integer else self.pick_dtype("float16", "float32")
            bias = self.pointer("bias", self.small(self.sizes[1]), dtype)
            self.emit(f"acc += tl.load({bias} + rn, mask=rn < N, other=0)[None, :]")
        mask = masking("rm[:, None] < M", "rn[None, :] < N")
        if not any(size % block for size, block in zip(self.sizes, self.blocks, strict=True)):
            mask = self.pick(mask, "")
        if self.has_atomics and self.chance(0.12):
            # The batches add up, as the parts of a split sum do.
            out = self.matrix("out", self.small(1, *self.sizes), self.sums, transposed=0.15)
            self.emit(f'tl.atomic_add({out.at("rm", "rn")}, acc{mask}, sem="relaxed")')
            return
        narrow = self.dtype if self.is_16_bit else self.sums
        dtype = self.pick_dtype(self.sums, narrow, narrow)
        out = self.output((self.tiles[2], *self.sizes), dtype)
        self.emit(f"tl.store({out.at('rm', 'rn', 'pz')}, acc.to(tl.{dtype}){mask})")
