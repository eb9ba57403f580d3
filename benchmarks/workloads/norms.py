"""Normalisations, each of which holds a whole row in one tile."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from workloads.case import Case, Sizes, Workload, describe, gradients, launch, randn

EPSILON = 1e-6
#: In a backward pass, a program sums the weights' gradients over this many rows.
ROWS_PER_PROGRAM = 16


def row_options(width: int) -> dict[str, int]:
    block = triton.next_power_of_2(width)
    return {"BLOCK": block, "num_warps": min(max(block // 512, 4), 32)}


def _rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return F.rms_norm(x.double(), weight.shape, weight.double(), EPSILON)


def _inverse_rms(x: torch.Tensor) -> torch.Tensor:
    return (x.double().square().mean(1) + EPSILON).rsqrt()


def _moments(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    mean = x.double().mean(1)
    return mean, _inverse_rms(x - mean[:, None])


def _sum_by_program(rows: torch.Tensor) -> torch.Tensor:
    padded = F.pad(rows.double(), (0, 0, 0, -len(rows) % ROWS_PER_PROGRAM))
    return padded.unflatten(0, (-1, ROWS_PER_PROGRAM)).sum(1)


@triton.jit
def rms_norm_kernel(x_ptr, weight_ptr, y_ptr, rstd_ptr, stride, width, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
    weight = tl.load(weight_ptr + columns, mask=mask, other=0.0)
    rstd = tl.rsqrt(tl.sum(x * x, axis=0) / width + eps)
    tl.store(rstd_ptr + row, rstd)
    tl.store(y_ptr + row * stride + columns, x * rstd * weight, mask=mask)


def rms_norm(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 16), size(4096, 4088)
    x, weight = randn(rows, width), randn(width)
    y, rstd = torch.empty_like(x), torch.empty(rows)
    run = launch(
        rms_norm_kernel, (rows,), x, weight, y, rstd, width, width, EPSILON, **row_options(width)
    )
    return Case(
        describe(rows, width), run, [y, rstd], lambda: [_rms_norm(x, weight), _inverse_rms(x)]
    )


@triton.jit
def rms_norm_backward_kernel(
    dy_ptr, x_ptr, weight_ptr, rstd_ptr, dx_ptr, dweight_ptr, stride, rows, width, rows_per_program,
    BLOCK: tl.constexpr,
):  # fmt: skip
    program = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    weight = tl.load(weight_ptr + columns, mask=mask, other=0.0).to(tl.float32)
    dweight = tl.zeros((BLOCK,), tl.float32)
    first = program * rows_per_program
    for row in range(first, tl.minimum(first + rows_per_program, rows)):
        dy = tl.load(dy_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        x = tl.load(x_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        rstd = tl.load(rstd_ptr + row)
        normal, scaled = x * rstd, dy * weight
        dx = rstd * (scaled - normal * (tl.sum(scaled * normal, axis=0) / width))
        tl.store(dx_ptr + row * stride + columns, dx, mask=mask)
        dweight += dy * normal
    tl.store(dweight_ptr + program * width + columns, dweight, mask=mask)


def rms_norm_backward(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 32), size(4096, 4088)
    programs = triton.cdiv(rows, ROWS_PER_PROGRAM)
    dy, x, weight = randn(rows, width), randn(rows, width), randn(width)
    dx, dweight = torch.empty_like(x), torch.empty(programs, width)
    run = launch(
        rms_norm_backward_kernel, (programs,), dy, x, weight, _inverse_rms(x).float(), dx, dweight,
        width, rows, width, ROWS_PER_PROGRAM, **row_options(width),
    )  # fmt: skip

    def reference() -> list[torch.Tensor]:
        normal = x * _inverse_rms(x)[:, None]
        return [gradients(_rms_norm, [x, weight], dy)[0], _sum_by_program(dy * normal)]

    return Case(describe(rows, width), run, [dx, dweight], reference)


@triton.jit
def add_rms_norm_kernel(
    x_ptr, residual_ptr, weight_ptr, y_ptr, sum_ptr, stride, width, eps, BLOCK: tl.constexpr
):
    start = tl.program_id(0).to(tl.int64) * stride
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    x += tl.load(residual_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    tl.store(sum_ptr + start + columns, x, mask=mask)
    rstd = tl.rsqrt(tl.sum(x * x, axis=0) / width + eps)
    weight = tl.load(weight_ptr + columns, mask=mask, other=0.0)
    tl.store(y_ptr + start + columns, x * rstd * weight, mask=mask)


def add_rms_norm(size: Sizes) -> Case:
    # Only the number of tokens is ragged, as in most models.
    rows, width = size(8192, 8003, 16), 3584
    x, residual, weight = randn(rows, width), randn(rows, width), randn(width)
    y, total = torch.empty_like(x), torch.empty_like(x)
    run = launch(
        add_rms_norm_kernel, (rows,), x, residual, weight, y, total, width, width, EPSILON,
        **row_options(width),
    )  # fmt: skip

    def reference() -> list[torch.Tensor]:
        exact = x.double() + residual
        return [_rms_norm(exact, weight), exact]

    return Case(describe(rows, width), run, [y, total], reference)


@triton.jit
def layer_norm_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, mean_ptr, rstd_ptr, stride, width, eps, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
    mean = tl.sum(x, axis=0) / width
    centred = tl.where(mask, x - mean, 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred, axis=0) / width + eps)
    tl.store(mean_ptr + row, mean)
    tl.store(rstd_ptr + row, rstd)
    weight = tl.load(weight_ptr + columns, mask=mask)
    bias = tl.load(bias_ptr + columns, mask=mask)
    tl.store(y_ptr + row * stride + columns, centred * rstd * weight + bias, mask=mask)


def layer_norm(size: Sizes) -> Case:
    rows, width = size(65536, 64007, 16), size(1024, 1000)
    x, weight, bias = randn(rows, width) + 1, randn(width), randn(width)
    y, mean, rstd = torch.empty_like(x), torch.empty(rows), torch.empty(rows)
    run = launch(
        layer_norm_kernel, (rows,), x, weight, bias, y, mean, rstd, width, width, EPSILON,
        **row_options(width),
    )  # fmt: skip

    def reference() -> list[torch.Tensor]:
        return [F.layer_norm(x.double(), (width,), eps=EPSILON) * weight + bias, *_moments(x)]

    return Case(describe(rows, width), run, [y, mean, rstd], reference)


@triton.jit
def layer_norm_backward_kernel(
    dy_ptr, x_ptr, weight_ptr, mean_ptr, rstd_ptr, dx_ptr, dweight_ptr, dbias_ptr,
    stride, rows, width, rows_per_program, BLOCK: tl.constexpr,
):  # fmt: skip
    program = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    weight = tl.load(weight_ptr + columns, mask=mask, other=0.0).to(tl.float32)
    dweight, dbias = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    first = program * rows_per_program
    for row in range(first, tl.minimum(first + rows_per_program, rows)):
        dy = tl.load(dy_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        x = tl.load(x_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        rstd = tl.load(rstd_ptr + row)
        normal, scaled = (x - tl.load(mean_ptr + row)) * rstd, dy * weight
        slope, shift = tl.sum(scaled * normal, axis=0) / width, tl.sum(scaled, axis=0) / width
        dx = (scaled - normal * slope - shift) * rstd
        tl.store(dx_ptr + row * stride + columns, dx, mask=mask)
        dweight += dy * normal
        dbias += dy
    tl.store(dweight_ptr + program * width + columns, dweight, mask=mask)
    tl.store(dbias_ptr + program * width + columns, dbias, mask=mask)


def layer_norm_backward(size: Sizes) -> Case:
    rows, width = size(16384, 16001, 32), size(2048, 2046)
    programs = triton.cdiv(rows, ROWS_PER_PROGRAM)
    dy, x, weight = randn(rows, width), randn(rows, width) + 1, randn(width)
    mean, rstd = (moment.float() for moment in _moments(x))
    outputs = [torch.empty_like(x), torch.empty(programs, width), torch.empty(programs, width)]
    run = launch(
        layer_norm_backward_kernel, (programs,), dy, x, weight, mean, rstd, *outputs,
        width, rows, width, ROWS_PER_PROGRAM, **row_options(width),
    )  # fmt: skip

    def normalise(x: torch.Tensor) -> torch.Tensor:
        return F.layer_norm(x.double(), (width,), eps=EPSILON)

    def reference() -> list[torch.Tensor]:
        (dx,) = gradients(normalise, [x], dy.double() * weight)
        return [dx, _sum_by_program(dy * normalise(x)), _sum_by_program(dy)]

    return Case(describe(rows, width), run, outputs, reference)


@triton.jit
def softmax_kernel(x_ptr, y_ptr, x_stride, y_stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * x_stride + columns, mask=mask, other=-float("inf")).to(tl.float32)
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(y_ptr + row * y_stride + columns, weights / tl.sum(weights, axis=0), mask=mask)


def _softmax(rows: int, width: int) -> Case:
    x, y = randn(rows, width), randn(rows, width)
    run = launch(softmax_kernel, (rows,), x, y, width, width, width, **row_options(width))
    return Case(describe(rows, width), run, [y], lambda: [x.float().softmax(1)])


def softmax(size: Sizes) -> Case:
    return _softmax(size(16384, 16004, 16), size(4096, 4001))


def wide_softmax(size: Sizes) -> Case:
    return _softmax(size(1024, 1001, 16), size(65536, 50257))


WORKLOADS = [
    Workload("RMSNorm", True, rms_norm),
    Workload("RMSNorm backward", True, rms_norm_backward),
    Workload("add and RMSNorm", True, add_rms_norm),
    Workload("LayerNorm", True, layer_norm),
    Workload("LayerNorm backward", True, layer_norm_backward),
    Workload("softmax", True, softmax),
    Workload("softmax, 65,536 wide", False, wide_softmax),
]
