"""One generated loop around dots: its bounds, its operands, and what each step adds to `acc`."""

from typing import NamedTuple

from .loop_writer import masking


class Axis(NamedTuple):
    """A dimension along which a program's tiles stay where they are."""

    index: str
    #: The condition that the index is inside, or empty if it always is.
    inside: str
    size: int
    block: int


def spread(condition, dimension):
    """`index < bound` along one dimension of a tile."""
    return condition.replace(" <", ("[:, None] <", "[None, :] <")[dimension], 1)


class DotLoop:
    def __init__(self, writer):
        self.w = w = writer
        # Deep steps would make the reference slow, or with the widest tiles the compiler.
        is_shallow = w.is_crowded or w.n.block > 128
        self.block = w.pick(32, 32, 64) if is_shallow else w.pick(32, 64, 64, 128)
        steps = w.pick(1, 2, 3, 4, 5, 7, 9, 13, 14, 17, 26, 37)
        self.steps = min(steps, w.pick(w.most_steps, w.most_steps, max(w.most_steps - 1, 1)))
        self.size = w.size(self.steps, self.block)
        self.lanes = w.let("rk", f"tl.arange(0, {self.block})")
        self.counter, self.k = w.new_name("i"), w.new_name("k")
        #: The lines that end each step.
        self.advances = []
        #: The elements of the operands that each step loads.
        self.elements = 0
        self.choose_bounds()

    def choose_bounds(self):
        w, tiles = self.w, self.w.tiles[0]
        self.start, self.end = "0", w.argument("K", self.size) if w.chance(0.85) else self.size
        is_whole = self.size % self.block == 0
        if not w.is_even and w.wants_table(0.4):
            ends = [w.pick(0, 1, self.size, w.random.randint(0, self.size)) for _ in range(tiles)]
            ends[w.random.randrange(tiles)] = self.size
            self.end, is_whole = w.let("end", f"tl.load({w.table('ends', ends)} + pm)"), False
            if w.chance(0.3):
                starts = w.data.integers(0, min(self.steps, 3), tiles)
                self.start = w.let("start", f"tl.load({w.table('t', starts)} + pm) * {self.block}")
        elif not w.is_even and w.chance(0.7):
            reach = w.pick(w.m.block, self.block, 3 * self.block)
            if w.chance(0.75):
                self.end = w.let("end", f"tl.minimum((pm + 1) * {reach}, {self.end})")
                is_whole &= reach % self.block == 0
            else:
                self.start = w.let("start", f"pm * {self.block}")
        self.inside = ""
        if not is_whole or w.chance(0.3):
            self.inside = w.pick(
                f"{self.lanes} < {self.end} - {self.k}", f"({self.k} + {self.lanes}) < {self.end}"
            )

    def operand(self, axis, walks):
        """The text of a load whose dimension `walks` follows the loop."""
        w, block, lanes, k = self.w, self.block, self.lanes, self.k
        self.elements += axis.block * block
        order = slice(None, None, 1 if walks else -1)
        is_paged = w.wants_table(0.12)
        shape = (axis.size, self.steps * block if is_paged else self.size)[order]
        matrix, batch = w.batched(shape)

        def at(index):
            return matrix.at(*(axis.index, index)[order], batch)

        if is_paged and w.chance(0.6):
            pages = w.table("pages", w.data.permutation(self.steps))
            pointer = at(f"(tl.load({pages} + {k} // {block}) * {block} + {lanes})")
        elif is_paged:
            slots = w.table("slots", w.data.permutation(self.steps * block))
            pointer = at(f"tl.load({slots} + {k} + {lanes}{masking(self.inside, other=0)})")
        elif w.chance(0.5):
            pointer = at(f"({k} + {lanes})")
        else:
            pointer = w.let("p", at(lanes if self.start == "0" else f"({self.start} + {lanes})"))
            self.advances.append(f"{pointer} += {block} * {matrix.column if walks else matrix.row}")
        edges = spread(axis.inside, 1 - walks), spread(self.inside, walks)
        other = w.pick(1, -2) if w.chance(0.1) else 0
        return f"tl.load({pointer}{masking(*edges, other=other if w.is_integer else float(other))})"

    def either_way(self, axis, walks):
        if self.w.chance(0.25):
            return f"tl.trans({self.operand(axis, 1 - walks)})"
        return self.operand(axis, walks)

    def run(self, lines):
        w, block = self.w, self.block
        w.step_elements = max(w.step_elements, self.elements)
        head = f"for {self.k} in range({self.start}, {self.end}, {block}):"
        if w.chance(0.5):
            head = f"for {self.counter} in range(tl.cdiv({self.end} - {self.start}, {block})):"
            lines = [f"{self.k} = {self.start} + {self.counter} * {block}", *lines]
        with w.block(head):
            w.emit(*lines, *self.advances)

    def dot(self, a, b, total):
        # Triton 3.6 does not take the type from an accumulator of integers.
        return f"tl.dot({a}, {b}, {total}{', out_dtype=tl.int32' * self.w.is_integer})"

    def accumulate(self, a, b, total="acc"):
        return self.w.pick(f"{total} = {self.dot(a, b, total)}", f"{total} += tl.dot({a}, {b})")

    def product(self):
        w = self.w
        self.run([self.accumulate(self.either_way(w.m, 1), self.either_way(w.n, 0))])

    def scaled_product(self):
        """As with weights that are quantized in groups."""
        w = self.w
        a, b = self.operand(w.m, 1), self.operand(w.n, 0)

        def scales(axis=None):
            count = axis.size if axis else 1
            values = w.data.choice([-1, 1, 2], count * self.steps)
            pointer = w.pointer("scales", values, w.pick_dtype(w.sums))
            pointer += f" + {self.k} // {self.block} * {count}"
            if axis:
                pointer += f" + {axis.index}{masking(axis.inside, other=0)}"
            return f"tl.load({pointer}).to(tl.{w.sums})"

        factors = [
            lambda: f"{scales(w.m)}[:, None]",
            lambda: f"{scales(w.n)}[None, :]",
            scales,
        ]
        scale = " * ".join(factor() for factor in w.random.sample(factors, w.pick(1, 2)))
        if w.chance(0.25):
            self.run(["acc = " + self.dot(a, b, f"acc * tl.where({scale} < 0, -1, 1)")])
        elif w.chance(0.25) and w.is_16_bit:
            self.run([self.accumulate(a, f"({b} * {scales(w.n)}[None, :]).to(tl.{w.dtype})")])
        else:
            self.run([f"acc += tl.dot({a}, {b}) * {scale}"])

    def two_products(self):
        """As in a gated layer."""
        w = self.w
        gate, a = w.let("gate", w.zeros), w.new_name("a")
        lines = [f"{a} = {self.operand(w.m, 1)}"]
        lines += [self.accumulate(a, self.operand(w.n, 0), total) for total in ("acc", gate)]
        self.run(lines)
        w.emit(f"acc -= 2 * {gate}")

    def scores(self, name, a, b):
        w = self.w
        lines = [f"{name} = tl.dot({a}, {b})"]
        if w.chance(0.6):
            keys = f"({self.k} + {self.lanes})[None, :]"
            edge = w.pick(f"rm[:, None] >= {keys}", f"{keys} < {self.end}")
            lines.append(f"{name} = tl.where({edge}, {name}, -999.0)")
        return lines

    def attention(self):
        w, rows = self.w, f"({self.w.m.block},)"
        depth = w.pick(32, 64) if w.is_crowded else w.pick(32, 64, 64, 128)
        size = w.size(1, depth)
        index = w.let("rd", f"tl.arange(0, {depth})")
        head = Axis(index, f"{index} < {w.argument('D', size)}" * (size < depth), size, depth)
        q, s, p, new = w.hold(w.m, head), w.new_name("s"), w.new_name("p"), w.new_name("top")
        top = w.let("top", f"tl.full({rows}, -999.0, tl.float32)")
        total = w.let("total", f"tl.zeros({rows}, tl.float32)")
        lines = self.scores(s, q, self.either_way(head, 1))
        if w.chance(0.75):
            lines += [
                f"{new} = tl.maximum({top}, tl.max({s}, 1))",
                f"{s} = {s} - {new}[:, None]",
                f"acc = acc * tl.where({new} > {top}, -1.0, 1.0)[:, None]",
                f"{top} = {new}",
            ]
        lines.append(f"{p} = {w.shrink(s)}")
        if w.chance(0.75):
            lines.append(f"{total} += tl.sum({p}.to(tl.float32), 1)")
        self.run([*lines, self.accumulate(p, self.operand(w.n, 0))])
        w.emit(f"acc += ({total} + ({top}.to(tl.int32) & 63).to(tl.float32))[:, None]")

    def backward(self):
        """One operand goes into two dots, once transposed."""
        w = self.w
        held, x, s, p = w.hold(w.m, w.n), w.new_name("x"), w.new_name("s"), w.new_name("p")
        lines = [f"{x} = {self.operand(w.n, 0)}", *self.scores(s, held, f"tl.trans({x})")]
        lines += [f"{p} = {w.shrink(s)}", self.accumulate(p, x)]
        if w.chance(0.25) and w.has_atomics and not w.is_crowded:
            sums = w.matrix("sums", w.small(1, self.size, w.n.size), "float32", transposed=0)
            pointer = sums.at(f"({self.k} + {self.lanes})", "rn")
            mask = masking(spread(self.inside, 0), "rn[None, :] < N")
            lines.append(f"tl.atomic_add({pointer}, tl.dot(tl.trans({p}), {held}){mask})")
            w.held_elements += self.block * (w.m.block + 2 * w.n.block)
        self.run(lines)
