"""Rearranging a tile takes no detour through global memory. Numbers come from the simulation, and
bytes from following the vendor compiler's HIVM.
"""

import pytest
import torch
import triton
import triton.language as tl

import hivm
from flagtree.conformance.tensors import poisoned

pytestmark = pytest.mark.usefixtures("npu")


def run_and_count_bytes(launch):
    """Of the first program. The launch runs once."""
    (events,) = hivm.record(launch).walk_ours(launch().asm["hivm"]).values()
    return sum(each.place.count_bytes() for each in events if isinstance(each, hivm.Copy))


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def scan(x_ptr, y_ptr, out_ptr, M: tl.constexpr, N: tl.constexpr, AXIS: tl.constexpr,
         REVERSE: tl.constexpr):  # fmt: skip
    at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
    pair = tl.load(x_ptr + at), tl.load(y_ptr + at)
    tl.store(out_ptr + at, tl.associative_scan(pair, AXIS, compose, REVERSE)[1])


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "passes"),
    [
        ((1, 1024), 1, 3), ((16, 64), 1, 3), ((64, 32), 0, 3), ((32, 2), 1, 3),
        # The results of a large tile are spilled, and the used one is read again.
        ((1, 32768), 1, 6), ((4, 16384), 1, 6), ((2048, 16), 0, None), ((128, 256), 0, 6),
        ((64, 4), 0, None), ((4, 64), 0, None),
    ],
)  # fmt: skip
def test_a_scan_whose_order_matters(shape, axis, passes, reverse):
    x = torch.randint(0, 2, shape, dtype=torch.int32) * 2 - 1
    y, out = torch.randint(-9, 9, shape, dtype=torch.int32), poisoned(*shape, dtype=torch.int32)
    moved = run_and_count_bytes(lambda: scan[(1,)](x, y, out, *shape, axis, reverse))
    flipped = [axis] * reverse
    signs = x.flip(flipped).cumprod(axis)
    assert out.equal((signs * (signs * y.flip(flipped)).cumsum(axis)).flip(flipped).int())
    assert passes is None or moved == passes * x.nbytes


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int16])
@pytest.mark.parametrize(("rows", "size", "taken"), [(1, 256, 64), (8, 32, 128), (256, 16, 64)])
def test_a_gather_within_rows(rows, size, taken, dtype):
    @triton.jit
    def kernel(x_ptr, index_ptr, out_ptr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
        rows = tl.arange(0, M)[:, None]
        x, at = tl.load(x_ptr + rows * N + tl.arange(0, N)), rows * K + tl.arange(0, K)
        tl.store(out_ptr + at, tl.gather(x, tl.load(index_ptr + at), 1))

    x, index = (99 * torch.randn(rows, size)).to(dtype), torch.randint(size, (rows, taken))
    out = poisoned(rows, taken, dtype=dtype)
    launched = kernel[(1,)](x, index, out, rows, size, taken)
    assert out.equal(x.gather(1, index))
    assert "call @gather_1d_" in launched.asm["hivm"]


@pytest.mark.parametrize("stores_reversed", [False, True])
@pytest.mark.parametrize("width", [1, 61, 64])
def test_reversed_rows(width, stores_reversed):
    @triton.jit
    def kernel(x_ptr, out_ptr, width, STORES_REVERSED: tl.constexpr):
        rows, lanes = tl.arange(0, 8)[:, None] * width, tl.arange(0, 64)[None, :]
        source, target = width - 1 - lanes, lanes
        if STORES_REVERSED:
            source, target = target, source
        tl.store(
            out_ptr + rows + target, tl.load(x_ptr + rows + source, lanes < width), lanes < width
        )

    x, out = torch.randn(8, width), poisoned(8, width)
    assert run_and_count_bytes(lambda: kernel[(1,)](x, out, width, stores_reversed)) == 2 * x.nbytes
    assert out.equal(x.flip(1))


@triton.jit
def move_rows(table_ptr, ids_ptr, tile_ptr, start, end, period, KIND: tl.constexpr):
    rows, lanes = tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    ids = tl.load(ids_ptr + rows)
    pointers = table_ptr + ids * 64 + lanes
    mask = (rows < 13) & (lanes % period >= start) & (lanes % period < end)
    if KIND == "load":
        tl.store(tile_ptr + rows * 64 + lanes, tl.load(pointers, mask, other=7))
    elif KIND == "store":
        tl.store(pointers, tl.load(tile_ptr + rows * 64 + lanes), mask)
    else:
        tl.atomic_add(pointers, tl.load(tile_ptr + rows * 64 + lanes), mask)


@pytest.mark.parametrize("kind", ["load", "store", "add"])
@pytest.mark.parametrize(
    ("start", "end", "period"), [(0, 64, 64), (0, 37, 64), (3, 37, 64), (0, 0, 64), (2, 9, 20)]
)
def test_rows_of_a_table(start, end, period, kind):
    table, tile = torch.randn(20, 64), torch.randn(16, 64)
    ids, lanes = torch.randperm(20, dtype=torch.int32)[:16], torch.arange(64) % period
    mask = (torch.arange(16) < 13)[:, None] & (lanes >= start) & (lanes < end)
    expected, taken = table.clone(), table[ids].where(mask, 7)
    if kind != "load":
        updated = tile + table[ids] if kind == "add" else tile
        expected[ids] = updated.where(mask, table[ids])
    moved = run_and_count_bytes(lambda: move_rows[(1,)](table, ids, tile, start, end, period, kind))
    assert table.equal(expected)
    assert kind != "load" or tile.equal(taken)
    if period == 64 and (kind != "add" or start == 0):
        assert moved <= 2 * tile.nbytes + 4 * ids.nbytes
