"""Kernels that mostly move data, by strides, by indices or under a mask."""

import torch
import triton
import triton.language as tl

from common import Work
from workloads.activations import launch_flat
from workloads.case import Case, Sizes, Workload, describe, launch, randn
from workloads.norms import row_options

ROWS, COLUMNS = 64, 64


def _launch_tiled(kernel: triton.JITFunction, height: int, width: int, *arguments: object) -> Work:
    grid = (triton.cdiv(height, ROWS), triton.cdiv(width, COLUMNS))
    return launch(kernel, grid, *arguments, height, width, ROWS=ROWS, COLUMNS=COLUMNS)


@triton.jit
def transpose_kernel(x_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    mask = (rows[:, None] < height) & (columns[None, :] < width)
    x = tl.load(x_ptr + rows[:, None] * width + columns[None, :], mask=mask)
    out_mask = (columns[:, None] < width) & (rows[None, :] < height)
    tl.store(out_ptr + columns[:, None] * height + rows[None, :], tl.trans(x), mask=out_mask)


def transpose(size: Sizes) -> Case:
    height, width = size(8192, 8003, 144), size(4096, 4088, 80)
    x, out = randn(height, width), randn(width, height)
    run = _launch_tiled(transpose_kernel, height, width, x, out)
    return Case(describe(height, width), run, [out], lambda: [x.float().T])


@triton.jit
def strided_copy_kernel(
    x_ptr, out_ptr, row_stride, column_stride, height, width,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    mask = (rows < height) & (columns < width)
    x = tl.load(x_ptr + rows * row_stride + columns * column_stride, mask=mask)
    tl.store(out_ptr + rows * width + columns, x, mask=mask)


def strided_copy(size: Sizes) -> Case:
    height, width = size(4096, 4001, 144), size(4096, 3420, 80)
    x, out = randn(height, 3 * width)[:, ::3], randn(height, width)
    run = _launch_tiled(strided_copy_kernel, height, width, x, out, *x.stride())
    return Case(describe(height, width), run, [out], lambda: [x.float()])


@triton.jit
def tril_kernel(x_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    mask = (rows < height) & (columns < width)
    x = tl.load(x_ptr + rows * width + columns, mask=mask & (columns <= rows), other=0.0)
    tl.store(out_ptr + rows * width + columns, x, mask=mask)


def tril(size: Sizes) -> Case:
    side = size(8192, 8190, 144)
    x, out = randn(side, side), randn(side, side)
    run = _launch_tiled(tril_kernel, side, side, x, out)
    return Case(describe(side, side), run, [out], lambda: [x.float().tril()])


@triton.jit
def concatenate_kernel(first_ptr, second_ptr, out_ptr, first_rows, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    if row < first_rows:
        source = first_ptr + row * width
    else:
        source = second_ptr + (row - first_rows) * width
    x = tl.load(source + columns, mask=columns < width)
    tl.store(out_ptr + row * width + columns, x, mask=columns < width)


def concatenate(size: Sizes) -> Case:
    rows, width = size(8192, 8003, 16), size(2048, 2046)
    first, second, out = randn(rows, width), randn(rows, width), randn(2 * rows, width)
    run = launch(
        concatenate_kernel, (2 * rows,), first, second, out, rows, width, **row_options(width)
    )
    return Case(describe(2, rows, width), run, [out], lambda: [torch.cat([first, second]).float()])


@triton.jit
def row_gather_kernel(
    table_ptr, ids_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr
):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    ids = tl.load(ids_ptr + rows, mask=rows < height, other=0)
    mask = (rows[:, None] < height) & (columns < width)
    x = tl.load(table_ptr + ids[:, None] * width + columns, mask=mask)
    tl.store(out_ptr + rows[:, None] * width + columns, x, mask=mask)


def row_gather(size: Sizes) -> Case:
    height, width = size(32768, 32003, 144), size(1024, 1000, 80)
    table, out = randn(height, width), randn(height, width)
    ids = torch.randint(height, (height,), dtype=torch.int32)
    run = _launch_tiled(row_gather_kernel, height, width, table, ids, out)
    return Case(describe(height, width), run, [out], lambda: [table[ids].float()])


@triton.jit
def element_gather_kernel(table_ptr, ids_ptr, out_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    ids = tl.load(ids_ptr + offsets, mask=mask, other=0)
    tl.store(out_ptr + offsets, tl.load(table_ptr + ids, mask=mask), mask=mask)


def element_gather(size: Sizes) -> Case:
    count, entries = size(2**24, 2**24 + 3, 4096), size(65536, 50257)
    table, out = torch.randn(entries), torch.empty(count)
    ids = torch.randint(entries, (count,), dtype=torch.int32)
    run = launch_flat(element_gather_kernel, count, table, ids, out)
    return Case(f"{count} of {entries}", run, [out], lambda: [table[ids]])


@triton.jit
def row_scatter_add_kernel(x_ptr, ids_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * width + columns, mask=columns < width).to(tl.float32)
    tl.atomic_add(out_ptr + tl.load(ids_ptr + row) * width + columns, x, mask=columns < width)


def row_scatter_add(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 32), size(1024, 1004)
    x, ids, out = (
        randn(rows, width),
        torch.randint(rows // 4, (rows,)),
        torch.zeros(rows // 4, width),
    )
    run = launch(row_scatter_add_kernel, (rows,), x, ids, out, width, **row_options(width))

    def reference() -> list[torch.Tensor]:
        return [torch.zeros_like(out).double().index_add(0, ids, x.double())]

    return Case(describe(rows, width), run, [out], reference, [out.clone()])


@triton.jit
def element_scatter_add_kernel(x_ptr, ids_ptr, out_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    ids = tl.load(ids_ptr + offsets, mask=mask, other=0)
    tl.atomic_add(out_ptr + ids, tl.load(x_ptr + offsets, mask=mask), mask=mask)


def element_scatter_add(size: Sizes) -> Case:
    count, entries = size(2**23, 2**23 + 3, 4096), size(65536, 50257, 256)
    x, out = torch.randn(count), torch.zeros(entries)
    ids = torch.randint(entries, (count,), dtype=torch.int32)
    run = launch_flat(element_scatter_add_kernel, count, x, ids, out)

    def reference() -> list[torch.Tensor]:
        return [torch.zeros_like(out).double().index_add(0, ids, x.double())]

    return Case(f"{count} into {entries}", run, [out], reference, [out.clone()])


@triton.jit
def reverse_kernel(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    start, columns = tl.program_id(0) * width, tl.arange(0, BLOCK)
    x = tl.load(x_ptr + start + (width - 1 - columns), mask=columns < width)
    tl.store(out_ptr + start + columns, x, mask=columns < width)


def reverse(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(2048, 2040)
    x, out = randn(rows, width), randn(rows, width)
    run = launch(reverse_kernel, (rows,), x, out, width, **row_options(width))
    return Case(describe(rows, width), run, [out], lambda: [x.float().flip(1)])


@triton.jit
def interleave_kernel(even_ptr, odd_ptr, out_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    even = tl.load(even_ptr + offsets, mask=offsets < count)
    odd = tl.load(odd_ptr + offsets, mask=offsets < count)
    out_offsets = tl.program_id(0) * 2 * BLOCK + tl.arange(0, 2 * BLOCK)
    tl.store(out_ptr + out_offsets, tl.interleave(even, odd), mask=out_offsets < 2 * count)


def interleave(size: Sizes) -> Case:
    count = size(2**24, 2**24 + 4, 4096)
    even, odd, out = randn(count), randn(count), randn(2 * count)
    run = launch_flat(interleave_kernel, count, even, odd, out)
    return Case(
        describe(2, count), run, [out], lambda: [torch.stack([even, odd], 1).flatten().float()]
    )


WORKLOADS = [
    Workload("transpose", False, transpose),
    Workload("strided copy", False, strided_copy),
    Workload("lower triangle", False, tril),
    Workload("choice of two pointers", False, concatenate),
    Workload("row gather", False, row_gather),
    Workload("element gather", False, element_gather),
    Workload("row scatter-add", False, row_scatter_add),
    Workload("element scatter-add", False, element_scatter_add),
    Workload("reverse", False, reverse),
    Workload("interleave", False, interleave),
]
