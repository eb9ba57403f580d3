"""Expressions on boolean tiles and with custom combiners, for the generator of kernels.

Each gives the same result in whatever order a backend combines the elements.
"""

COMBINERS = """
@triton.jit
def either(a, b):
    return a | b

@triton.jit
def differ(a, b):
    return a ^ b

@triton.jit
def add_pairs(a, b, c, d):
    return a + c, b + d

@triton.jit
def add_and_top(a, b, c, d):
    return a + c, tl.maximum(b, d).to(b.dtype)

@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d
"""

#: Up to here, a float holds every integer.
_EXACT = {"float16": 2048, "bfloat16": 256}


def _along(writer, tiles, combiner, axis, may_reduce=True):
    """A scan, or a reduction that is spread out again. Of a pair, it takes either."""
    result = f"[{writer.pick(0, 1)}]" if len(tiles) == 2 else ""
    inputs = f"({', '.join(tiles)})"
    if may_reduce and writer.pick(True, False):
        spread = ("[None, :]", "[:, None]")[axis]
        return writer.whole(f"tl.reduce({inputs}, {axis}, {combiner}){result}{spread}")
    reverse = writer.pick(False, True)
    return f"tl.associative_scan({inputs}, {axis}, {combiner}, reverse={reverse}){result}"


def write_movement(writer, x, y):
    """Rearranges the elements of two tiles of any one type."""
    axis, half = writer.pick(0, 1), writer.pick(0, 1)
    length = (writer.rows, writer.columns)[axis]
    pairs = f"({writer.rows}, {writer.columns}, 2)"
    return writer.pick(
        f"tl.gather({x}, {writer.whole(writer.index(1))} & {length - 1}, {axis})",
        f"tl.split(tl.join({x}, {y}))[{half}]",
        f"tl.split(tl.reshape(tl.permute(tl.join({x}, {y}), (2, 0, 1)), {pairs}))[{half}]",
        f"tl.reshape(tl.trans({x}), {writer.shape})",
    )


def write_boolean(writer, depth):
    if depth == 0:
        names = [name for name, dtype in writer.tiles.items() if dtype == "int1"]
        compared = f"({writer.value(0, 'int32')} & 3 {writer.pick('<', '==')} 2)"
        return writer.pick(writer.whole(writer.mask(0)), compared, *names, *names)
    x, y = write_boolean(writer, depth - 1), write_boolean(writer, writer.random.randrange(depth))
    return writer.one_of(
        lambda: f"({x} {writer.pick('&', '|', '^', '==', '!=')} {y})",
        lambda: f"(~{x})",
        lambda: f"tl.where({write_boolean(writer, 0)}, {x}, {y})",
        lambda: write_movement(writer, x, y),
        lambda: write_movement(writer, x, y),
        lambda: _along(writer, [x], writer.pick("either", "differ"), writer.pick(0, 1)),
    )


def write_combination(writer):
    """An `int32` tile, from a pair of tiles that are combined in a narrow type."""
    narrow = ["int8", "uint8", "int16", *2 * list(_EXACT)]
    dtype = writer.pick(*(each for each in narrow if each not in writer.missing_dtypes))
    axis = writer.pick(0, 1)
    length = (writer.rows, writer.columns)[axis]
    tiles = [writer.value(0, "int32") for _ in range(2)]
    combiner = writer.pick("add_pairs", "add_and_top", *["compose"] * (dtype not in _EXACT))
    if dtype in _EXACT and writer.pick(True, False, False):
        # A tree adds these exactly, where adding one after another gets stuck.
        equal = writer.whole(f"((c * 0 + 1) << ({writer.scalar()} & 1)).to(tl.{dtype})")
        total = f"tl.reduce(({equal}, {equal}), {axis}, {combiner})[0].to(tl.int32)"
        return writer.whole(total + ("[None, :]", "[:, None]")[axis])
    if dtype in _EXACT:
        gap = max(4 * length // _EXACT[dtype], 1)
        tiles = [f"tl.where({'rc'[axis]} % {gap} == 0, {tile} & 3, 0)" for tile in tiles]
    tiles = [f"{tile}.to(tl.{dtype})" for tile in tiles]
    # Only a scan may count on the order of its elements.
    return _along(writer, tiles, combiner, axis, combiner != "compose") + ".to(tl.int32)"
