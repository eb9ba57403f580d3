"""Kernels that some release of stock Triton gets wrong."""

import runpy

import pytest
import torch
import triton
import triton.language as tl

from programs import needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]

GATHER = """
import triton, triton.language as tl

@triton.jit
def gather(x_ptr, out_ptr, n):
    i, columns = tl.arange(0, 256), tl.arange(0, 16)
    rows = {}
    x = tl.load(x_ptr + 4096 + rows[:, None] * 3 + columns, columns < n)
    tl.store(out_ptr + i[:, None] * 16 + columns, x, columns < n)
    tl.store(out_ptr + 4096 + i, tl.load(x_ptr + 4096 + rows) + rows)
"""
INDICES = {
    "n - i": lambda i, n: n - i,
    "i + i": lambda i, n: 2 * i,
    "i + i // 3 * 16": lambda i, n: i + i // 3 * 16,
    "i << (n // 16)": lambda i, n: i << n // 16,
    "tl.where(i != 1, i + 16, i)": lambda i, n: i + 16 * (i != 1),
    "i % 64 % 16": lambda i, n: i % 16,
    "(i - n) // 16": lambda i, n: (i - n).div(16, rounding_mode="trunc"),
    "(i - n) % 16": lambda i, n: (i - n).fmod(16),
    "(tl.minimum(i, i + 16) - n) % 16": lambda i, n: (i - n).fmod(16),
    "((i - n).reshape(4, 64) % 16).reshape(256)": lambda i, n: (i - n).fmod(16),
    "(i + n) % 16": lambda i, n: (i + n) % 16,
    "(i.to(tl.int8) < 0).to(tl.int32)": lambda i, n: i // 128,
}


@pytest.mark.parametrize("n", [16, 20])
@pytest.mark.parametrize("index", INDICES)
def test_indices_whose_runs_break(index, n, tmp_path):
    (path := tmp_path / "gather.py").write_text(GATHER.format(index))
    x, out = torch.randn(16384), torch.full((17 * 256,), torch.nan)
    runpy.run_path(str(path))["gather"][(1,)](x, out, n, num_warps=1)
    rows = INDICES[index](torch.arange(256), n)
    assert torch.equal(out[:4096].view(256, 16), x[4096 + rows[:, None] * 3 + torch.arange(16)])
    assert torch.equal(out[4096:], x[4096 + rows] + rows)


def test_a_tile_of_pointers_to_a_smaller_type():
    @triton.jit
    def take_low_halves(x_ptr, out_ptr):
        i = tl.arange(0, 1024)
        tl.store(out_ptr + i, tl.load((x_ptr + i).to(tl.pointer_type(tl.int16))))

    x = torch.randint(1, 1 << 30, (1024,), dtype=torch.int32)
    take_low_halves[(1,)](x, out := torch.full_like(x, -1, dtype=torch.int16))
    assert torch.equal(out, x.short())


def test_a_filler_that_varies_where_the_address_does_not():
    @triton.jit
    def fill(x_ptr, out_ptr, flag):
        i = tl.arange(0, 1024)
        tl.store(out_ptr + i, tl.load(x_ptr + i // 16, flag > 0, tl.load(x_ptr + i)) * 2)

    x = torch.randint(1 << 20, (1024,), dtype=torch.int32)
    fill[(1,)](x, out := torch.full_like(x, -1), 0)
    assert torch.equal(out, x * 2)


@triton.jit
def reduce_reshaped(x_ptr, out_ptr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, columns = tl.arange(0, ROWS), tl.arange(0, COLUMNS)
    x = tl.reshape(tl.trans(tl.load(x_ptr + rows[:, None] * COLUMNS + columns)), (ROWS, COLUMNS))
    tl.store(out_ptr + columns, tl.sum(x, 0))
    tl.store(out_ptr + COLUMNS + rows, tl.argmax(x, 1))
    tl.store(out_ptr + COLUMNS + ROWS, tl.sum(tl.max(x, 1)))


@pytest.mark.parametrize("rows", [4, 16, 64, 256])
@pytest.mark.parametrize("columns", [2, 8, 32])
def test_reductions_after_a_reshape(rows, columns):
    x, out = torch.randperm(rows * columns).int(), torch.full((rows + columns + 1,), -1)
    reduce_reshaped[(1,)](x, out, rows, columns)
    x = x.view(rows, columns).T.reshape(rows, columns)
    assert torch.equal(out, torch.cat([x.sum(0), x.argmax(1), x.amax(1).sum()[None]]))


@triton.jit
def gather_rows(x_ptr, out_ptr, width, FORM: tl.constexpr):
    rows, total = tl.arange(0, 32), tl.zeros((32,), tl.float32)
    for start in range(0, width, 64):
        sums = tl.sum(tl.load(x_ptr + rows[:, None] * width + start + tl.arange(0, 64)), 1)
        if FORM == "difference":
            total -= sums
        elif FORM == "maximum":
            total = tl.maximum(total, sums)
        else:
            total += sums
    tl.store(out_ptr + rows, total * total + total if FORM == "used thrice" else total)


@pytest.mark.parametrize("form", ["difference", "maximum", "used thrice"])
def test_a_loop_that_does_more_with_its_sums_than_add_them(form):
    x, out = torch.randint(-4, 5, (32, 512)).float(), torch.full((32,), torch.nan)
    gather_rows[(1,)](x, out, 512, form)
    total, peak = x.sum(1), x.view(32, 8, 64).sum(2).amax(1).clamp(min=0)
    expected = {"difference": -total, "maximum": peak, "used thrice": total * total + total}
    assert torch.equal(out, expected[form])


def test_sums_of_a_tall_tile_that_is_stored_by_columns():
    @triton.jit
    def kernel(x_ptr, out_ptr, width):
        rows, total = tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
        for start in range(0, width, 8):
            total += tl.sum(tl.load(x_ptr + rows[:, None] + (start + tl.arange(0, 8)) * 1024), 1)
        tl.store(out_ptr + rows, total)

    x, out = torch.randint(-4, 5, (64, 1024)).float(), torch.full((1024,), torch.nan)
    kernel[(1,)](x, out, 64)
    assert torch.equal(out, x.sum(0))


def test_assembly_on_pairs_of_a_broadcast():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.broadcast_to(tl.load(x_ptr), (1024,))
        swap: tl.constexpr = "{ .reg .b32 t; mov.b32 t, $2; mov.b32 $0, $3; mov.b32 $1, t; }"
        y = tl.inline_asm_elementwise(swap, "=r,=r,r,r", [x], tl.float32, True, 2)
        tl.store(out_ptr + tl.arange(0, 1024), y)

    kernel[(1,)](x := torch.randn(1), out := torch.full((1024,), torch.nan))
    assert torch.equal(out, x.expand(1024))
