"""Reductions, scans and sliding windows."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from workloads.activations import launch_flat
from workloads.case import Case, Sizes, Workload, describe, launch, randn
from workloads.norms import row_options


@triton.jit
def cumsum_kernel(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    x = tl.load(x_ptr + offsets, mask=columns < width, other=0.0)
    tl.store(out_ptr + offsets, tl.cumsum(x, axis=0), mask=columns < width)


def cumsum(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(1024, 1000)
    x, out = torch.randn(rows, width), torch.empty(rows, width)
    run = launch(cumsum_kernel, (rows,), x, out, width, **row_options(width))
    return Case(describe(rows, width), run, [out], lambda: [x.double().cumsum(1)])


@triton.jit
def _chain(decay_a, state_a, decay_b, state_b):
    return decay_a * decay_b, state_a * decay_b + state_b


@triton.jit
def recurrence_kernel(decay_ptr, x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    decay = tl.load(decay_ptr + offsets, mask=columns < width, other=1.0)
    x = tl.load(x_ptr + offsets, mask=columns < width, other=0.0)
    _, state = tl.associative_scan((decay, x), 0, _chain)
    tl.store(out_ptr + offsets, state, mask=columns < width)


def recurrence(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(1024, 1001)
    decay = 1 - torch.rand(rows, width) / 8
    x, out = torch.randn(rows, width), torch.empty(rows, width)
    run = launch(recurrence_kernel, (rows,), decay, x, out, width, **row_options(width))

    def reference() -> list[torch.Tensor]:
        left = decay.double().cumprod(1)
        return [left * (x / left).cumsum(1)]

    return Case(describe(rows, width), run, [out], reference)


@triton.jit
def argmax_kernel(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * width + columns, mask=columns < width, other=-float("inf"))
    tl.store(out_ptr + row, tl.argmax(x, axis=0))


def argmax(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(4096, 4093)
    x, out = torch.randn(rows, width), torch.empty(rows, dtype=torch.int32)
    run = launch(argmax_kernel, (rows,), x, out, width, **row_options(width))
    return Case(describe(rows, width), run, [out], lambda: [x.argmax(1)])


@triton.jit
def _merge_moments(mean_a, spread_a, count_a, mean_b, spread_b, count_b):
    count, gap = count_a + count_b, mean_b - mean_a
    share = count_b / tl.maximum(count, 1.0)
    return mean_a + gap * share, spread_a + spread_b + gap * gap * count_a * share, count


@triton.jit
def welford_kernel(x_ptr, mean_ptr, variance_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=0.0).to(tl.float32)
    mean, spread, count = tl.reduce((x, tl.zeros_like(x), mask.to(tl.float32)), 0, _merge_moments)
    tl.store(mean_ptr + row, mean)
    tl.store(variance_ptr + row, spread / count)


def welford(size: Sizes) -> Case:
    rows, width = size(32768, 32003, 16), size(2048, 2044)
    x, mean, variance = randn(rows, width) + 1, torch.empty(rows), torch.empty(rows)
    run = launch(welford_kernel, (rows,), x, mean, variance, width, **row_options(width))

    def reference() -> list[torch.Tensor]:
        return [x.double().mean(1), x.double().var(1, correction=0)]

    return Case(describe(rows, width), run, [mean, variance], reference)


@triton.jit
def column_sum_kernel(x_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, height, ROWS):
        rows = start + tl.arange(0, ROWS)[:, None]
        mask = (rows < height) & (columns[None, :] < width)
        total += tl.load(x_ptr + rows * width + columns[None, :], mask=mask, other=0.0)
    tl.store(out_ptr + columns, tl.sum(total, axis=0), mask=columns < width)


def column_sum(size: Sizes) -> Case:
    height, width = size(4096, 4001, 144), size(16384, 16380, 144)
    x, out = randn(height, width), torch.empty(width)
    run = launch(
        column_sum_kernel, (triton.cdiv(width, 64),), x, out, height, width, ROWS=64, COLUMNS=64
    )
    return Case(describe(height, width), run, [out], lambda: [x.double().sum(0)])


@triton.jit
def absolute_max_kernel(x_ptr, out_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < count, other=0.0)
    tl.atomic_max(out_ptr, tl.max(tl.abs(x), axis=0))


def absolute_max(size: Sizes) -> Case:
    count = size(2**25, 2**25 + 3, 4096)
    x, out = torch.randn(count), torch.zeros(1)
    run = launch_flat(absolute_max_kernel, count, x, out)
    return Case(describe(count), run, [out], lambda: [x.abs().max()[None]], [out.clone()])


@triton.jit
def histogram_kernel(x_ptr, out_ptr, count, BINS: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < count, other=0)
    # Triton 3.2's histogram takes no mask, so the padding is taken off the first bin.
    padding = tl.maximum((tl.program_id(0) + 1) * BLOCK - count, 0)
    bins = tl.arange(0, BINS)
    tl.atomic_add(out_ptr + bins, tl.histogram(x, BINS) - tl.where(bins == 0, padding, 0))


def histogram(size: Sizes) -> Case:
    count, bins, block = size(2**24, 2**24 + 3, 8192), 64, 4096
    x, out = torch.randint(bins, (count,), dtype=torch.int32), torch.zeros(bins, dtype=torch.int32)
    run = launch(
        histogram_kernel, (triton.cdiv(count, block),), x, out, count, BINS=bins, BLOCK=block
    )
    return Case(describe(count), run, [out], lambda: [x.bincount(minlength=bins)], [out.clone()])


@triton.jit
def convolution_kernel(x_ptr, weight_ptr, out_ptr, length, TAPS: tl.constexpr, BLOCK: tl.constexpr):
    channel = tl.program_id(0)
    times = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for tap in tl.static_range(TAPS):
        source = times + (tap - TAPS + 1)
        x = tl.load(
            x_ptr + channel * length + source, mask=(source >= 0) & (source < length), other=0.0
        )
        total += x.to(tl.float32) * tl.load(weight_ptr + channel * TAPS + tap).to(tl.float32)
    tl.store(out_ptr + channel * length + times, total, mask=times < length)


def causal_convolution(size: Sizes) -> Case:
    channels, length, taps, block = size(8192, 8184, 16), size(4096, 4001, 2048), 4, 1024
    x, weight, out = randn(channels, length), randn(channels, 1, taps), randn(channels, length)
    grid = (channels, triton.cdiv(length, block))
    run = launch(convolution_kernel, grid, x, weight, out, length, TAPS=taps, BLOCK=block)

    def reference() -> list[torch.Tensor]:
        return [F.conv1d(F.pad(x.double(), (taps - 1, 0)), weight.double(), groups=channels)]

    return Case(describe(channels, length), run, [out], reference)


@triton.jit
def max_pool_kernel(x_ptr, out_ptr, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    mask = (rows < height // 2) & (columns < width // 2)
    peak = tl.full((ROWS, COLUMNS), -float("inf"), tl.float32)
    for down in tl.static_range(2):
        for across in tl.static_range(2):
            x = tl.load(x_ptr + (2 * rows + down) * width + 2 * columns + across, mask=mask)
            peak = tl.maximum(peak, x.to(tl.float32))
    tl.store(out_ptr + rows * (width // 2) + columns, peak, mask=mask)


def max_pool(size: Sizes) -> Case:
    height, width = size(8192, 8190, 48), size(8192, 8188, 272)
    x, out = randn(1, height, width), randn(1, height // 2, width // 2)
    grid = (triton.cdiv(height // 2, 16), triton.cdiv(width // 2, 128))
    run = launch(max_pool_kernel, grid, x, out, height, width, ROWS=16, COLUMNS=128)
    return Case(describe(height, width), run, [out], lambda: [F.max_pool2d(x.float(), 2)])


WORKLOADS = [
    Workload("cumsum", False, cumsum),
    Workload("linear recurrence", False, recurrence),
    Workload("argmax", False, argmax),
    Workload("Welford variance", False, welford),
    Workload("column sum", False, column_sum),
    Workload("atomic max", False, absolute_max),
    Workload("histogram", False, histogram),
    Workload("causal 1-D convolution", False, causal_convolution),
    Workload("max pooling", False, max_pool),
]
