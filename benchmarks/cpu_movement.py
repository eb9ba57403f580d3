"""Sorts, interleaved accesses, int4 weights and lone programs on the CPU, beside torch.

The kernels are plain ones of ours, and their outputs are checked.
"""

import functools
from collections.abc import Iterator

import torch
import triton
import triton.language as tl

from cpu_products import Row, linear_kernel, report
from workloads.norms import softmax_kernel

_ROWS = _WIDTH = 1024
_GROUP = 128


@triton.jit
def order_kernel(x_ptr, out_ptr, WIDTH: tl.constexpr, KEPT: tl.constexpr):
    x = tl.load(x_ptr + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH))
    x = tl.sort(x, descending=True) if KEPT == WIDTH else tl.topk(x, KEPT)
    tl.store(out_ptr + tl.program_id(0) * KEPT + tl.arange(0, KEPT), x)


@triton.jit
def flip_kernel(x_ptr, out_ptr, WIDTH: tl.constexpr):
    i = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(out_ptr + i, tl.flip(tl.load(x_ptr + i), 0))


@triton.jit
def rotate_kernel(x_ptr, out_ptr, WIDTH: tl.constexpr):
    i = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    real, imaginary = tl.load(x_ptr + i).reshape(WIDTH // 2, 2).split()
    tl.store(out_ptr + i, tl.interleave(0.6 * real - 0.8 * imaginary, 0.8 * real + 0.6 * imaginary))


@triton.jit
def int4_kernel(x_ptr, packed_ptr, scale_ptr, out_ptr, M, N, K, GROUP: tl.constexpr):
    """A word holds eight weights along the depth, as in GPTQ."""
    rows, columns = tl.arange(0, 16)[:, None], tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((16, 64), tl.float32)
    for start in range(0, K, GROUP):
        k = start + tl.arange(0, GROUP)
        x = tl.load(x_ptr + rows * K + k[None, :], rows < M, 0)
        words = tl.load(packed_ptr + k[:, None] // 8 * N + columns)
        weights = ((words >> k[:, None] % 8 * 4) & 15) - 8
        scales = tl.load(scale_ptr + start // GROUP * N + columns)
        total += tl.dot(x, weights.to(x.dtype)) * scales
    tl.store(out_ptr + rows * N + columns, total, rows < M)


def _list_movements() -> Iterator[Row]:
    x, out, grid = torch.randn(_ROWS, _WIDTH), torch.empty(_ROWS, _WIDTH), (_ROWS,)
    ours = functools.partial(order_kernel[grid], x, out, _WIDTH, _WIDTH)
    yield "sort", ours, lambda: x.sort(descending=True).values, out
    best = torch.empty(_ROWS, 32)
    ours = functools.partial(order_kernel[grid], x, best, _WIDTH, 32)
    yield "top 32", ours, lambda: x.topk(32).values, best
    yield "flip", functools.partial(flip_kernel[grid], x, out, _WIDTH), lambda: x.flip(1), out
    ours = functools.partial(rotate_kernel[grid], x, out, _WIDTH)
    pairs = x.view(torch.complex64)
    yield "rotation of pairs", ours, lambda: (pairs * (0.6 + 0.8j)).view(torch.float32), out


def _list_int4_products(size: int = 4096) -> Iterator[Row]:
    weights = torch.randint(16, (size, size), dtype=torch.int32)
    packed = (weights.view(-1, 8, size) << 4 * torch.arange(8)[:, None]).sum(1).int()
    scales = (torch.rand(size // _GROUP, size) / 256).bfloat16()
    for_torch = (
        torch._convert_weight_to_int4pack_for_cpu(weights.T.contiguous(), 1),
        _GROUP,
        torch.stack([scales, torch.zeros_like(scales)], -1),
    )
    for rows in 1, 8:
        x, out = torch.randn(2, rows, size, dtype=torch.bfloat16)
        yield (
            f"int4 weights, {rows} x {size} x {size}",
            functools.partial(
                int4_kernel[(size // 64,)], x, packed, scales, out, rows, size, size, _GROUP
            ),
            functools.partial(torch._weight_int4pack_mm_for_cpu, x, *for_torch),
            out,
        )


def _list_lone_programs() -> Iterator[Row]:
    for size in 50257, 151936, 1 << 20:
        x, out = torch.randn(2, 1, size)
        block = triton.next_power_of_2(size)
        ours = functools.partial(softmax_kernel[(1,)], x, out, size, size, size, block)
        yield f"one program, softmax of {size:,}", ours, functools.partial(x.softmax, 1), out
    for side in 128, 256:
        x, w, out = torch.randn(side, 4096), torch.randn(4096, side) / 64, torch.empty(side, side)
        sizes = side, side, 4096, side, 1, side, side, 64
        ours = functools.partial(linear_kernel.fn[(1, 1)], x, w, None, out, *sizes)
        yield f"one program, {side} x {side} x 4096", ours, functools.partial(torch.mm, x, w), out


if __name__ == "__main__":
    report(__doc__, _list_movements, _list_int4_products, _list_lone_programs)
