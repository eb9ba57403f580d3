"""The corners of the lowering: every fp16 value, wide integers, shapes, control flow, refusals."""

import operator
import runpy

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from triton.language.extra import libdevice

import flagtree
from flagtree.conformance.tensors import assert_close, assert_equal, like

pytestmark = pytest.mark.usefixtures("rpu")
HALVES = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)


def random(*shape):
    return torch.randn(shape).half()


def jit(folder, parameters, *lines):
    """Triton reads a kernel's source from its file."""
    head = f"@triton.jit\ndef kernel({parameters}):"
    (path := folder / "kernel.py").write_text("\n    ".join([head, *lines]))
    return runpy.run_path(str(path), {"triton": triton, "tl": tl, "libdevice": libdevice})["kernel"]


def apply_to_lanes(folder, expression, x, y):
    kernel = jit(
        folder, "x_ptr, y_ptr, out_ptr", "at = tl.program_id(0) * 256 + tl.arange(0, 256)",
        "x, y = tl.load(x_ptr + at), tl.load(y_ptr + at)", f"tl.store(out_ptr + at, {expression})",
    )  # fmt: skip
    kernel[(len(x) // 256,)](x, y, out := torch.full((len(x),), 7.0).half())
    return out


EXACT = {
    "tl.maximum(x, y)": torch.fmax,
    "tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL)": torch.minimum,
    "tl.abs(x)": lambda x, y: x.abs(),
    "libdevice.pow(x.to(tl.float32), 2)": lambda x, y: x * x,
    "(x < y) + 2 * (x >= y).to(tl.int32) + 4 * (x != y).to(tl.int32)": lambda x, y: (
        (x < y) + 2 * (x >= y) + 4 * (x != y)
    ),
    "tl.where(x == y, x, -y)": lambda x, y: torch.where(x == y, x, -y),
    "x.to(tl.int32) * 3": lambda x, y: x.double().nan_to_num().clamp(-(2**31), 2**31 - 1).int() * 3,
    "(x.to(tl.int16, bitcast=True) ^ 1).to(tl.float16, bitcast=True)": lambda x, y: (
        x.view(torch.int16) ^ 1
    ).view(torch.float16),
}


@pytest.mark.parametrize("expression", EXACT)
def test_exact_operations(expression, tmp_path):
    special = torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan, 65504, 6e-8, 1]).half()
    x = torch.cat([special.repeat(8), HALVES[torch.randperm(2**16)[:1984]]])
    y = torch.cat([special.repeat_interleave(8), x[64:128], HALVES[torch.randperm(2**16)[:1920]]])
    assert_equal(apply_to_lanes(tmp_path, expression, x, y), EXACT[expression](x, y))


@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "exp2",
        "log",
        "log2",
        "log10",
        "log1p",
        "floor",
        "ceil",
        "sqrt",
        "rsqrt",
        "tanh",
        "erf",
    ],
)
def test_functions(name, tmp_path):
    x = HALVES[::16].contiguous()
    found = apply_to_lanes(tmp_path, f"libdevice.{name}(x.to(tl.float32))", x, x)
    rtol = 8e-3 if name == "exp2" else 3e-3
    expected = getattr(torch, name)(x.double()).half()
    torch.testing.assert_close(found, expected, rtol=rtol, atol=2e-7, equal_nan=True)


def divide(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integer_arithmetic(dtype, tmp_path):
    bits, is_signed = int(dtype.partition("int")[2]), dtype[0] == "i"
    operations = {
        "x + y": operator.add,
        "x - y": operator.sub,
        "x * y": operator.mul,
        "x ^ y": operator.xor,
        "x // y": divide,
        "x % y": lambda x, y: x - y * divide(x, y),
        "x < y": operator.lt,
        "tl.maximum(x, y)": max,
        "x << n": lambda x, y: x << y % bits,
        "x >> n": lambda x, y: x >> y % bits,
    }
    stores = [
        f"tl.store(out_ptr + {8 * row} + byte, "
        f"({text}).to(tl.{dtype}).to(tl.int64) >> 8 * byte & 255)"
        for row, text in enumerate(operations)
    ]
    kernel = jit(
        tmp_path, "pair_ptr, out_ptr", "byte = tl.arange(0, 8)",
        f"x, y = tl.load(pair_ptr).to(tl.{dtype}), tl.load(pair_ptr + 1).to(tl.{dtype})",
        f"n = y & {bits - 1}", *stores,
    )  # fmt: skip

    def wrap(number, bits=bits, is_signed=is_signed):
        least = -(2 ** (bits - 1)) * is_signed
        return (number - least) % 2**bits + least

    numbers = st.builds(
        lambda power, near: wrap(2**power + near), st.integers(0, 64), st.integers(-3, 3)
    )
    numbers |= st.integers(0, 2**64).map(wrap)

    @settings(max_examples=40)
    @given(numbers, numbers.filter(bool))
    def check(x, y):
        expected = [
            [wrap(each(x, y)) >> 8 * i & 255 for i in range(8)] for each in operations.values()
        ]
        kernel[(1,)](
            torch.tensor([wrap(x, 64, True), wrap(y, 64, True)]), out := like(random(10, 8))
        )
        assert out.tolist() == expected

    check()


def test_integers_round_to_nearest(tmp_path):
    x = torch.cat([torch.arange(-4200, 4248), torch.randint(-70000, 70000, (1024,))]).int()
    x[:3] = torch.tensor([-(2**31), 65519, 65520])
    assert_equal(apply_to_lanes(tmp_path, "x", x, x), x.half())


SHAPES = {
    "tl.trans(x)": lambda x: x.T,
    "tl.reshape(x, (C, R))": lambda x: x.reshape(x.T.shape),
    "tl.join(x, -x)": lambda x: torch.stack([x, -x], 2),
    "tl.split(tl.reshape(x, (R, C // 2, 2)))[1]": lambda x: x[:, 1::2],
    "x - tl.max(x, 0)[None, :] + tl.min(x, 1)[:, None]": lambda x: x - x.amax(0) + x.amin(1, True),
    "tl.sum(x, 0) + tl.sum(x)": lambda x: x.sum(0) + x.sum(),
    "tl.cumsum(x, 1) + tl.cumsum(x, 0, reverse=True)": lambda x: (
        x.cumsum(1) + x.flip(0).cumsum(0).flip(0)
    ),
    "tl.cumsum((x * 4).to(tl.int64), 1, reverse=True)": lambda x: 4 * x.flip(1).cumsum(1).flip(1),
    "tl.flip(tl.max(x, 0).to(tl.float16), 0)": lambda x: x.amax(0).flip(0),
    "tl.where(tl.reshape(x > 0, (C, R)), 1.0, 2.0)": lambda x: 2 - 1 * (x > 0).reshape(x.T.shape),
    "tl.argmax(x, 1)": lambda x: x.argmax(1),
    "tl.sum((x > 0).to(tl.int32), 0)": lambda x: (x > 0).sum(0),
    "tl.gather(x, (tl.abs(x) * 9).to(tl.int32) % C, 1)": lambda x: x.gather(
        1, (x.abs() * 9).long() % x.shape[1]
    ),
    "tl.dot(x, tl.trans(x))": lambda x: x.float() @ x.float().T,
}


@pytest.mark.parametrize("rows, columns", [(4, 64), (32, 2)])
@pytest.mark.parametrize("expression", SHAPES)
def test_shapes(expression, rows, columns, tmp_path):
    x = torch.randint(-8, 8, (rows, columns)).half() / 4
    expected = SHAPES[expression](x).half().contiguous()
    kernel = jit(
        tmp_path, "x_ptr, out_ptr, R: tl.constexpr, C: tl.constexpr",
        "x = tl.load(x_ptr + tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :])",
        f"offsets = tl.reshape(tl.arange(0, {expected.numel()}), {list(expected.shape)})",
        f"tl.store(out_ptr + offsets, {expression})",
    )  # fmt: skip
    kernel[(1,)](x, out := like(expected), rows, columns)
    assert_equal(out, expected)


def test_loops_and_branches_that_carry_tiles():
    @triton.jit
    def kernel(x_ptr, out_ptr, steps: tl.int64):
        if tl.program_id(0) == tl.num_programs(0) - 1:
            return
        lanes = tl.arange(0, 64)
        a, b = tl.load(x_ptr + lanes), tl.load(x_ptr + 64 + lanes)
        for step in range(steps):
            a, b = b, a
            if step % 2 == 0:
                a += b
        while tl.max(tl.abs(a)) > 1:
            a *= 0.5
        tl.store(out_ptr + lanes, a - b)

    a, b = x = random(2, 64)
    kernel[(2,)](x, out := like(a), 5)
    for step in range(5):
        a, b = b + a * (step % 2 == 0), a
    while a.abs().max() > 1:
        a = a * 0.5
    assert_equal(out, a - b)


@triton.jit
def shift(x_ptr, out_ptr, factor):
    lanes = tl.arange(0, 32)
    tl.store(out_ptr + lanes, tl.load(x_ptr + lanes).to(tl.float32) * factor)
    tl.store(out_ptr + 32 + lanes, tl.load(x_ptr + lanes))


@triton.jit
def add_pairs(a, b, other_a, other_b):
    return a + other_a, b + other_b


@triton.jit
def add_twice(a, b):
    return (a + a + b + b) * 0.5


def test_long_sums_with_custom_combiners():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 4096))
        first, second = tl.reduce((x, x * x), 0, add_pairs)
        tl.store(out_ptr, first)
        tl.store(out_ptr + 1, second)
        tl.store(out_ptr + 2, tl.reduce(x, 0, add_twice))
        y = tl.load(x_ptr + tl.arange(0, 256))
        running, _ = tl.associative_scan((y, y), 0, add_pairs)
        tl.store(out_ptr + 3 + tl.arange(0, 256), running)

    for x in torch.full((4096,), 1.1).half(), (torch.rand(4096) + 0.5).half():
        kernel[(1,)](x, out := like(x[:259]))
        totals = torch.stack([x, x * x, x]).double().sum(1)
        assert_close(out, torch.cat([totals, x[:256].double().cumsum(0)]), 3e-3)


def test_arguments_that_share_memory():
    x = random(80)
    expected = x.clone()
    expected[5:37] = x[:32] * 1.5
    expected[37:69] = expected[:32]
    shift[(1,)](x, x[5:], 1.5)
    assert_close(x, expected, 0)


def test_storages_that_overlap():
    x = random(128).numpy()
    expected = torch.tensor(x)
    expected[16:48] = expected[:32] * 2
    expected[48:80] = expected[:32]
    shift[(1,)](torch.from_numpy(x[:32]), torch.from_numpy(x[16:]), 2.0)
    assert_equal(torch.tensor(x), expected)


@pytest.mark.parametrize(
    "expression, size, expected",
    [
        ("tl.sum(tl.where(tl.arange(0, 4096) < 2048, x, -x)) + 1", 5000, 1),
        ("tl.sum(x) / n", 50, 50 * 4096 / 70000),
        ("tl.sum(x) / n.to(tl.uint32)", 0.001, 4.096 / 70000),
        ("tl.sum(x) / real", 50, 50),
        ("tl.sum(x) * (1 / real)", 50, 50),
        ("tl.sum(x * x) / real", 0.01, 1e-4),
        ("tl.where(n > 0, far, 0.0)", 1, -65504),
        ("(n * 30000).to(tl.float32) * 2.0**-31", 1, 70000 * 30000 / 2**31),
    ],
)
def test_values_that_only_pass_through_fp32s_range(expression, size, expected, tmp_path):
    kernel = jit(
        tmp_path, "x_ptr, out_ptr, n, real, far",
        "x = tl.load(x_ptr + tl.arange(0, 4096)).to(tl.float32)",
        f"tl.store(out_ptr, {expression})",
    )  # fmt: skip
    kernel[(1,)](torch.full((4096,), size).half(), out := like(random(1)), 70000, 4096.0, -1e9)
    assert out.item() == pytest.approx(expected, rel=2e-3)


def test_launches_past_a_limit():
    x = random(64)
    with pytest.raises(OverflowError, match="'factor' does not fit in fp16"):
        shift[(1,)](x, x, 1e6)
    with pytest.raises(OverflowError, match="'factor' does not fit in fp16"):
        shift[(1,)](x, x, 1e-10)
    with pytest.raises(ValueError, match=r"grid\[0\] must be between 0 and 65535"):
        shift[(65536,)](x, x, 1.0)
    with pytest.raises(ValueError, match="scratchpad has 8387584"):
        shift[(1,)](x, torch.empty(5 << 20).half(), 1.0)
    with pytest.raises(ValueError, match="'out_ptr' cannot be accessed"):
        shift[(1,)](x, x.to("meta"), 1.0)


def test_tiles_past_vector_memory(tmp_path):
    lines = "at = x_ptr + tl.arange(0, 65536)", "tl.store(at, tl.load(at) + tl.load(at + 1))"
    with pytest.raises(triton.OutOfResources, match="vector memory"):
        jit(tmp_path, "x_ptr", *lines)[(1,)](random(65537))


REFUSALS = {
    "tl.store(x_ptr, tl.load(y_ptr))": "cannot load or store fp32",
    "tl.store(x_ptr, tl.load(x_ptr).to(tl.bfloat16) * 3)": "has no 'bf16'",
    "tl.store(x_ptr, tl.load(x_ptr).to(tl.float32) * 1e-10)": "outside the range of fp16",
    "tl.store(x_ptr, tl.sin(tl.load(x_ptr).to(tl.float32)))": "'math.sin' is not supported",
    "tl.store(x_ptr.to(tl.pointer_type(tl.int16)), 1)": "can only store fp16",
    "tl.store(x_ptr, x_ptr.to(tl.int64))": "pointer as a number",
    "tl.store(x_ptr, libdevice.lgamma(tl.load(x_ptr).to(tl.float32)))": "'libdevice.lgammaf' is",
    "tl.atomic_add(x_ptr, 1.0)": "no atomic operations",
    "tl.device_print('x')": "cannot print",
}


@pytest.mark.parametrize("line", REFUSALS)
def test_refusals_name_the_line(line, tmp_path):
    with pytest.raises(flagtree.CompileError, match=f"kernel.py:3: .*{REFUSALS[line]}"):
        jit(tmp_path, "x_ptr, y_ptr", line)[(1,)](random(1), torch.zeros(1))
