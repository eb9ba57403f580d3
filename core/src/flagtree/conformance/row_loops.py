"""Generated loops without a dot: reductions along rows, and stores that later loads may see."""

import numpy as np

from .loop_writer import Writer, masking

#: How many blocks from its load a store may go.
FARTHEST = 5


class RowLoops(Writer):
    def write(self):
        pick, emit = self.pick, self.emit
        self.dtype = self.pick_dtype("float16", "bfloat16", "float32", "float32", "int32")
        self.sums = "int32" if self.dtype == "int32" else "float32"
        # Each lane has one thread, so that it needs no barrier to see its own stores.
        self.height, self.width = pick(
            (1, 256), (1, 512), (1, 1024), (1, 1024), (1, 4096), (4, 64), (8, 256), (32, 32)
        )
        blocks = pick(1, 2, *range(1, 21))
        programs = pick(1, 2, 3, 7)
        self.shape = 1, programs * self.height, self.size(blocks, self.width)
        self.kernel.grid = (programs,)
        self.kernel.options = {"num_warps": pick(4, 4, 8)}

        emit("pid = tl.program_id(0)", f"lanes = tl.arange(0, {self.width})")
        if self.height > 1:
            emit(f"rows = pid * {self.height} + tl.arange(0, {self.height})")
        length = self.shape[2]
        self.is_masked = length % self.width or self.chance(0.6)
        if self.is_masked and self.wants_table(0.3):
            lengths = [pick(0, 1, length, self.random.randint(0, length)) for _ in range(programs)]
            emit(f"n = tl.load({self.table('lengths', lengths)} + pid)")
        else:
            emit(f"n = {self.argument('n', 0 if self.chance(0.05) else length)}")
        self.x = self.input()
        for _ in range(pick(1, 1, 2)):
            self.add_loop()
            emit("tl.debug_barrier()")
        return True

    def input(self):
        # Rare extremes tell maxima apart, and rows of one sign show a wrong neutral element.
        values = np.rint(self.data.laplace(self.pick(-60, 0, 60), 4, self.shape)).clip(-120, 120)
        return self.matrix("x", values, self.dtype, transposed=0, margin=FARTHEST * self.width)

    def at(self, matrix, columns):
        if self.height > 1:
            return matrix.at("rows", columns)
        return f"{matrix.name} + pid * {matrix.row} + {columns}"

    def add_loop(self):
        pick, emit, width = self.pick, self.emit, self.width
        is_down = self.chance(0.25)
        step = -width if is_down else width
        last = f"(tl.cdiv(n, {width}) - 1)"
        head, start = pick(
            (f"{last} * {width}, -1, {step}" if is_down else f"0, n, {step}", "{}"),
            (f"{last}, -1, -1" if is_down else f"tl.cdiv(n, {width})", f"{{}} * {width}"),
        )
        store = pick(None, None, "elsewhere", "in place", "ahead", "ahead")
        totals = [self.start_total() for _ in range(pick(0 if store else 1, 1, 2, 3))]
        moving = None
        if not is_down and self.chance(0.3):
            moving = self.let("p", self.at(self.x, "lanes"))

        counter = self.new_name("i")
        with self.block(f"for {counter} in range({head}):"):
            columns = self.let("c", f"{start.format(counter)} + lanes")
            inside = f"{columns}{'[None, :]' * (self.height > 1)} < n" if self.is_masked else ""

            def load(pointer):
                mask = masking(inside, other=pick(0, 0, -100, 3))
                return f"tl.load({pointer}{mask}).to(tl.{self.sums})"

            source = moving or self.at(self.x, columns)
            x = self.let("v", load(source))
            # A row that is aligned otherwise could move the load's lanes to other threads.
            if store != "ahead" and self.chance(0.3):
                emit(f"{x} = {x} - {load(self.at(self.input(), columns))}")
            written = f"{x}.to(tl.int32) * 3 + 1"
            for name, function, axis in totals:
                spread = self.update_total(name, function, axis, x)
                if self.chance(0.25):
                    x = self.let("v", f"tl.where({x} < {spread}, {x}, 1 - {x})")
                    written += f" + {spread}.to(tl.int32)"
            if store:
                target = self.choose_target(store, source, columns, step)
                emit(f"tl.store({target}, (({written}) & 63).to(tl.{self.dtype}){masking(inside)})")
            if moving:
                emit(f"{moving} += {width}")
        for name, _, axis in totals:
            count = self.count_results(axis)
            out = self.output((1, self.kernel.grid[0], count), self.pick_dtype(self.sums), 0)
            lanes = "" if axis is None else f" + tl.arange(0, {count})"
            emit(f"tl.store({out.name} + pid * {out.row}{lanes}, {name})")

    def choose_target(self, store, source, columns, step):
        if store == "elsewhere":
            return self.at(self.output(self.shape, self.dtype, transposed=0), columns)
        distance = step * self.pick(-1, *range(1, FARTHEST + 1)) if store == "ahead" else 0
        if self.chance(0.5):
            return self.at(self.x._replace(name=self.alias(self.x.name, distance)), columns)
        return f"{source} + {self.argument('d', distance) if self.chance(0.5) else distance}"

    def count_results(self, axis):
        return {None: 1, 0: self.width, 1: self.height}[axis]

    def start_total(self):
        # A chip without fp32 would round a running sum.
        sums = [] if "float32" in self.missing_dtypes else ["sum", "sum"]
        function = self.pick(*sums, "max", "min")
        axis = self.pick(None, 0, 1, 1) if self.height > 1 else None
        first = self.pick(0, 0, 5) if function == "sum" else self.pick(1000, 1000, 7)
        if self.sums == "float32":
            first = 'float("inf")' if first == 1000 else float(first)
        first = f"-{first}" if function == "max" else first
        if axis is not None:
            first = f"tl.full(({self.count_results(axis)},), {first}, tl.{self.sums})"
        return self.let("total", first), function, axis

    def update_total(self, name, function, axis, x):
        """Returns the total, spelled so that it broadcasts to the tile."""
        spread = name + {None: "", 0: "[None, :]", 1: "[:, None]"}[axis]
        along = self.pick("", ", 0" * (self.height == 1)) if axis is None else f", {axis}"
        reduced = f"tl.{function}({x}{along})"
        if function == "sum":
            spellings = [f"+= {reduced}", f"= {reduced} + {name}", f"-= {reduced}"]
        else:
            spellings = [
                f"= tl.{function}imum({name}, {reduced})",
                f"= tl.{function}(tl.{function}imum({x}, {spread}){along})",
            ]
        self.emit(f"{name} {self.pick(*spellings)}")
        return spread
