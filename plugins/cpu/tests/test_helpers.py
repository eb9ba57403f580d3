"""A few huge programs, whose long loops and dots idle threads take parts of."""

import ctypes
import mmap

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

import flagtree


def run_on_any_threads(launch, *outputs):
    """Leaves the results of one thread, which more threads must match in every bit."""
    before, found = torch.get_num_threads(), []
    try:
        for threads in 5, 3, 2, 1:
            torch.set_num_threads(threads)
            for output in outputs:
                output.fill_(-77)
            assert "flagtree_share_loop" in launch().asm["llir"]
            found.append([output.clone() for output in outputs])
    finally:
        torch.set_num_threads(before)
    for results in found:
        assert all(map(torch.equal, results, outputs))


@triton.jit
def take_later(first, second):
    return tl.where(second != 0, second, first)


@triton.jit(do_not_specialize=["size"])
def long_rows(x_ptr, order_ptr, out_ptr, found_ptr, size, BLOCK: tl.constexpr):
    i, start = tl.arange(0, BLOCK), tl.program_id(0) * size
    x = tl.load(x_ptr + start + i, i < size, -30.0).to(tl.float32)
    picked = tl.load(x_ptr + tl.load(order_ptr + i, i < size), i < size)
    weights = tl.exp(x - tl.max(x))
    tl.store(out_ptr + start + i, weights / tl.sum(weights) * picked, i < size)
    tl.store(found_ptr + 3 * tl.program_id(0), tl.argmax(x, 0))
    tl.store(found_ptr + 3 * tl.program_id(0) + 1, tl.reduce(tl.where(x > 2, i, 0), 0, take_later))
    tl.store(found_ptr + 3 * tl.program_id(0) + 2, tl.sum(x.to(tl.int32)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 3), st.integers(1, 1 << 19) | st.sampled_from([16384, 49153, 1 << 19]))
def test_long_rows(dtype, rows, size):
    x, order, block = torch.randn(rows, size).to(dtype), torch.randperm(size), 1 << 19
    out, found = torch.empty(rows, size), torch.empty(rows, 3, dtype=torch.int32)
    run_on_any_threads(lambda: long_rows[(rows,)](x, order, out, found, size, block), out, found)
    padded = torch.nn.functional.pad(x.double(), (0, block - size), value=-30)
    torch.testing.assert_close(
        out.double(), padded.softmax(1)[:, :size] * x[0, order], atol=0, rtol=1e-5
    )
    last = torch.arange(size).where(x > 2, 0).amax(1)
    assert torch.equal(found, torch.stack([x.argmax(1), last, padded.int().sum(1)], 1).int())


@triton.jit(do_not_specialize=["height", "width"])
def large_matrix(x_ptr, out_ptr, sums_ptr, height, width, ROWS: tl.constexpr):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, 131072 // ROWS)[None, :]
    offsets, mask = rows * width + columns, (rows < height) & (columns < width)
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets, mask), mask)
    x = tl.load(out_ptr + offsets, mask)
    tl.store(sums_ptr + rows, tl.sum(x, 1)[:, None], rows < height)
    tl.store(sums_ptr + height + columns, tl.sum(x, 0)[None, :], columns < width)
    tl.store(out_ptr + offsets, 2 * x + 1, mask)


@pytest.mark.parametrize("rows", [1, 2, 256, 4096])
@pytest.mark.parametrize("missing", [0, 5])
def test_large_matrices(rows, missing):
    height, width = max(rows - missing, 1), 131072 // rows - missing
    x, out = torch.randint(-9, 9, (2, height, width)).float()
    sums = torch.empty(height + width)
    run_on_any_threads(lambda: large_matrix[(1,)](x, out, sums, height, width, rows), out, sums)
    assert torch.equal(out, 2 * x + 1)
    assert torch.equal(sums, torch.cat([x.sum(1), x.sum(0)]))


@triton.jit
def large_dot(a_ptr, b_ptr, c_ptr, height, a_row, a_column):
    m, n = tl.arange(0, 256)[:, None], tl.arange(0, 128)[None, :]
    total = tl.full((256, 128), 1, c_ptr.dtype.element_ty)
    for start in range(0, 512, 128):
        k = start + tl.arange(0, 128)
        a = tl.load(a_ptr + m * a_row + k[None, :] * a_column, m < height, 0)
        total = tl.dot(a, tl.load(b_ptr + k[:, None] * 128 + n), total, out_dtype=total.dtype)
    tl.store(c_ptr + m * 128 + n, total, m < height)


@pytest.mark.skipif(not flagtree.target("cpu").arch.startswith("avx"), reason="needs its routines")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8], ids=str)
@pytest.mark.parametrize("height", [256, 100])
@pytest.mark.parametrize("transposed", [False, True])
def test_large_dots(dtype, height, transposed):
    a, b = (20 * torch.randn(height, 512)).to(dtype), (20 * torch.randn(512, 128)).to(dtype)
    a = a.T.contiguous().T if transposed else a
    c = torch.empty(height, 128, dtype=torch.int32 if dtype == torch.int8 else torch.float32)
    run_on_any_threads(lambda: large_dot[(1,)](a, b, c, height, *a.stride()), c)
    torch.testing.assert_close(c.double(), 1 + a.double() @ b.double(), atol=0.05, rtol=1e-5)


@triton.jit
def double(x_ptr):
    i = tl.arange(0, 1 << 20)
    tl.store(x_ptr + i, 2 * tl.load(x_ptr + i))


@pytest.mark.parametrize("page", [1, 62])
def test_a_fault_in_any_part_ends_the_launch(page):
    memory = mmap.mmap(-1, 4 << 20)
    x = torch.frombuffer(memory, dtype=torch.float32)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(x.data_ptr() + 65536 * page), 65536, 0) == 0
    for _ in range(20):
        with pytest.raises(flagtree.LaunchError, match=r"test_helpers.py:\d+: illegal memory"):
            double[(1,)](x)
    double[(1,)](ones := torch.ones(1 << 20))
    assert torch.equal(ones, torch.full_like(ones, 2))


@triton.jit
def long_formula(x_ptr):
    i = tl.arange(0, 65536)
    x = tl.load(x_ptr + i)
    total = x
    for k in tl.static_range(1, 81):
        total += tl.sin(x * k) + tl.cos(x * k)
    tl.store(x_ptr + i, total)


def test_a_loop_whose_body_is_split_into_functions():
    x = torch.rand(65536)
    angles = (x * torch.arange(1, 81)[:, None]).double()
    expected = x + (angles.sin() + angles.cos()).sum(0)
    long_formula[(1,)](x)
    torch.testing.assert_close(x.double(), expected, atol=1e-3, rtol=0)
