"""Activations, and other kernels in which no element depends on another."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from common import Work, load_example
from workloads.case import Case, Sizes, Workload, describe, gradients, launch, randn
from workloads.norms import row_options

BLOCK = 1024


def launch_flat(kernel: triton.JITFunction, count: int, *arguments: object) -> Work:
    return launch(kernel, (triton.cdiv(count, BLOCK),), *arguments, count, BLOCK=BLOCK)


def _swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return F.silu(gate.double()) * up


@triton.jit
def swiglu_kernel(gate_ptr, up_ptr, out_ptr, stride, width, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * stride
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    gate = tl.load(gate_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    up = tl.load(up_ptr + start + columns, mask=mask, other=0.0)
    tl.store(out_ptr + start + columns, gate * tl.sigmoid(gate) * up, mask=mask)


def swiglu(size: Sizes) -> Case:
    rows, width = size(8192, 8003, 16), size(4096, 3420)
    gate, up, out = (randn(rows, width) for _ in range(3))
    run = launch(swiglu_kernel, (rows,), gate, up, out, width, width, **row_options(width))
    return Case(describe(rows, width), run, [out], lambda: [_swiglu(gate, up)])


@triton.jit
def swiglu_backward_kernel(
    dout_ptr, gate_ptr, up_ptr, dgate_ptr, dup_ptr, stride, width, BLOCK: tl.constexpr
):
    start = tl.program_id(0).to(tl.int64) * stride
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    dout = tl.load(dout_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    gate = tl.load(gate_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    up = tl.load(up_ptr + start + columns, mask=mask, other=0.0)
    sigmoid = tl.sigmoid(gate)
    silu = gate * sigmoid
    tl.store(dgate_ptr + start + columns, dout * up * (sigmoid + silu * (1 - sigmoid)), mask=mask)
    tl.store(dup_ptr + start + columns, dout * silu, mask=mask)


def swiglu_backward(size: Sizes) -> Case:
    rows, width = size(8192, 8003, 16), size(4096, 3420)
    dout, gate, up, dgate, dup = (randn(rows, width) for _ in range(5))
    run = launch(
        swiglu_backward_kernel, (rows,), dout, gate, up, dgate, dup, width, width,
        **row_options(width),
    )  # fmt: skip
    return Case(
        describe(rows, width), run, [dgate, dup], lambda: gradients(_swiglu, [gate, up], dout)
    )


@triton.jit
def geglu_kernel(gate_ptr, up_ptr, out_ptr, stride, width, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * stride
    columns = tl.arange(0, BLOCK)
    mask = columns < width
    gate = tl.load(gate_ptr + start + columns, mask=mask, other=0.0).to(tl.float32)
    up = tl.load(up_ptr + start + columns, mask=mask, other=0.0)
    # (1 + tanh(x)) / 2 is sigmoid(2x), and needs no vendor's libdevice.
    inner = 0.7978845608028654 * (gate + 0.044715 * gate * gate * gate)
    tl.store(out_ptr + start + columns, gate * tl.sigmoid(2 * inner) * up, mask=mask)


def geglu(size: Sizes) -> Case:
    rows, width = size(4096, 4001, 16), size(16384, 10920)
    gate, up, out = (randn(rows, width) for _ in range(3))
    run = launch(geglu_kernel, (rows,), gate, up, out, width, width, **row_options(width))
    return Case(
        describe(rows, width), run, [out], lambda: [F.gelu(gate.float(), approximate="tanh") * up]
    )


@triton.jit
def bias_gelu_kernel(x_ptr, bias_ptr, out_ptr, width, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    x = tl.load(x_ptr + offsets, mask=mask).to(tl.float32)
    x += tl.load(bias_ptr + offsets % width, mask=mask).to(tl.float32)
    tl.store(out_ptr + offsets, 0.5 * x * (1 + tl.erf(x * 0.7071067811865476)), mask=mask)


def bias_gelu(size: Sizes) -> Case:
    rows, width = size(8192, 8003, 16), size(4096, 4008)
    x, bias, out = randn(rows, width), randn(width), randn(rows, width)
    run = launch_flat(bias_gelu_kernel, x.numel(), x, bias, out, width)
    return Case(describe(rows, width), run, [out], lambda: [F.gelu(x.float() + bias)])


@triton.jit
def silu_and_mul_kernel(x_ptr, out_ptr, x_stride, out_stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = columns < width
    gate = tl.load(x_ptr + row * x_stride + columns, mask=mask).to(tl.float32)
    up = tl.load(x_ptr + row * x_stride + width + columns, mask=mask).to(tl.float32)
    tl.store(out_ptr + row * out_stride + columns, gate * tl.sigmoid(gate) * up, mask=mask)


def silu_and_mul(size: Sizes) -> Case:
    rows, width = size(4096, 4001, 16), size(18944, 6842, 2048)
    x, out = randn(rows, 2 * width), randn(rows, width)
    grid = (rows, triton.cdiv(width, BLOCK))
    run = launch(silu_and_mul_kernel, grid, x, out, 2 * width, width, width, BLOCK=BLOCK)
    return Case(describe(rows, 2, width), run, [out], lambda: [_swiglu(*x.chunk(2, 1))])


@triton.jit
def residual_add_kernel(x_ptr, residual_ptr, out_ptr, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    total = tl.load(x_ptr + offsets, mask=mask) + tl.load(residual_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, total, mask=mask)


def residual_add(size: Sizes) -> Case:
    count = size(2**25, 8003 * 4088, 4096)
    x, residual, out = (randn(count) for _ in range(3))
    run = launch_flat(residual_add_kernel, count, x, residual, out)
    return Case(describe(count), run, [out], lambda: [x.float() + residual])


@triton.jit
def dropout_kernel(x_ptr, out_ptr, p, seed, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    x = tl.load(x_ptr + offsets, mask=mask)
    keep = tl.rand(seed, offsets) >= p
    tl.store(out_ptr + offsets, tl.where(keep, x / (1 - p), 0.0), mask=mask)


def dropout(size: Sizes) -> Case:
    count, p, seed = size(2**24, 2**24 + 3, 4096), 0.25, 7
    x, out = randn(count), randn(count)

    def reference() -> list[torch.Tensor]:
        keep = load_example("dropout").reference_uniform(seed, count) >= p
        return [keep * x.float() / (1 - p)]

    return Case(
        describe(count), launch_flat(dropout_kernel, count, x, out, p, seed), [out], reference
    )


@triton.jit
def adamw_kernel(
    parameter_ptr, mean_ptr, variance_ptr, gradient_ptr,
    rate, beta1, beta2, eps, decay, correction1, correction2, count, BLOCK: tl.constexpr,
):  # fmt: skip
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    gradient = tl.load(gradient_ptr + offsets, mask=mask).to(tl.float32)
    mean = beta1 * tl.load(mean_ptr + offsets, mask=mask) + (1 - beta1) * gradient
    variance = beta2 * tl.load(variance_ptr + offsets, mask=mask)
    variance += (1 - beta2) * gradient * gradient
    step = mean / correction1 / (tl.sqrt(variance / correction2) + eps)
    parameter = tl.load(parameter_ptr + offsets, mask=mask)
    tl.store(parameter_ptr + offsets, parameter * (1 - rate * decay) - rate * step, mask=mask)
    tl.store(mean_ptr + offsets, mean, mask=mask)
    tl.store(variance_ptr + offsets, variance, mask=mask)


def adamw(size: Sizes) -> Case:
    count = size(2**24, 2**24 + 3, 4096)
    rate, beta1, beta2, eps, decay, step = 0.05, 0.9, 0.95, 1e-8, 0.1, 10
    corrections = 1 - beta1**step, 1 - beta2**step
    initial = [torch.randn(count), torch.randn(count), torch.rand(count)]
    state, gradient = [tensor.clone() for tensor in initial], randn(count)
    run = launch_flat(
        adamw_kernel, count, *state, gradient, rate, beta1, beta2, eps, decay, *corrections
    )

    def reference() -> list[torch.Tensor]:
        parameter, mean, variance = (tensor.double() for tensor in initial)
        mean = gradient.double().lerp(mean, beta1)
        variance = gradient.double().square().lerp(variance, beta2)
        change = mean / corrections[0] / ((variance / corrections[1]).sqrt() + eps)
        return [parameter - rate * (decay * parameter + change), mean, variance]

    return Case(describe(count), run, state, reference, initial)


@triton.jit
def leaky_clamp_kernel(x_ptr, out_ptr, slope, limit, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    x = tl.load(x_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, tl.clamp(tl.where(x > 0, x, x * slope), -limit, limit), mask=mask)


def leaky_clamp(size: Sizes) -> Case:
    count = size(2**24, 2**24 + 2, 4096)
    x, out = torch.randn(count), torch.empty(count)
    run = launch_flat(leaky_clamp_kernel, count, x, out, 0.5, 1.25)
    return Case(
        describe(count), run, [out], lambda: [F.leaky_relu(x.double(), 0.5).clamp(-1.25, 1.25)]
    )


@triton.jit
def integer_hash_kernel(x_ptr, out_ptr, buckets, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < count
    x = tl.load(x_ptr + offsets, mask=mask, other=0)
    mixed = ((x ^ (x >> 7)) & 0xFFFFF) * 31 + (x << 3)
    tl.store(out_ptr + offsets, mixed % buckets + x // buckets, mask=mask)


def integer_hash(size: Sizes) -> Case:
    count, buckets = size(2**24, 2**24 + 3, 4096), 1009
    x = torch.randint(2**26, (count,), dtype=torch.int32)
    out = torch.empty_like(x)

    def reference() -> list[torch.Tensor]:
        mixed = ((x ^ (x >> 7)) & 0xFFFFF).long() * 31 + x * 8
        return [mixed % buckets + x // buckets]

    return Case(
        describe(count), launch_flat(integer_hash_kernel, count, x, out, buckets), [out], reference
    )


WORKLOADS = [
    Workload("SwiGLU", True, swiglu),
    Workload("SwiGLU backward", True, swiglu_backward),
    Workload("GeGLU", True, geglu),
    Workload("GELU with bias", True, bias_gelu),
    Workload("SiLU and multiply", True, silu_and_mul),
    Workload("residual add", True, residual_add),
    Workload("dropout", True, dropout),
    Workload("AdamW step", True, adamw),
    Workload("clamp and where", False, leaky_clamp),
    Workload("integer hash", False, integer_hash),
]
