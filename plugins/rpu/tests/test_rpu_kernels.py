"""Ordinary fp16 kernels, against torch in fp32."""

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from flagtree.conformance.tensors import assert_close, assert_equal, poisoned
from programs import load_example

pytestmark = pytest.mark.usefixtures("rpu")


def random(*shape):
    return torch.randn(shape).half()


def output(*shape):
    return poisoned(*shape, dtype=torch.float16)


@pytest.mark.parametrize("size", [5, 1024, 5003])
def test_add_with_a_grid(size):
    x, y, out = random(size), random(size), output(size + 40)
    load_example("vector_add")["add_kernel"][(triton.cdiv(size, 1024),)](x, y, out, size, 1024)
    assert_equal(out, torch.cat([x + y, output(40)]))


@triton.jit
def softmax(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets, inside = tl.program_id(0) * width + columns, columns < width
    x = tl.load(x_ptr + offsets, inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(x - tl.max(x))
    tl.store(out_ptr + offsets, weights / tl.sum(weights), inside)


@pytest.mark.parametrize("width", [3, 100, 1000])
def test_row_softmax(width):
    x, out = 3 * random(5, width), output(5, width)
    kernel = softmax[(5,)](x, out, width, triton.next_power_of_2(width))
    torch.testing.assert_close(out.float(), x.float().softmax(1), rtol=1e-2, atol=1e-6)
    assert "fp16" in kernel.metadata.precision
    assert kernel.metadata.narrowed and all(__file__ in line for line in kernel.metadata.narrowed)


@triton.jit
def rms_norm(x_ptr, weight_ptr, out_ptr, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets, inside = tl.program_id(0) * width + columns, columns < width
    x = tl.load(x_ptr + offsets, inside, other=0).to(tl.float32)
    scale = 1 / tl.sqrt(tl.sum(x * x) / width + epsilon)
    tl.store(out_ptr + offsets, x * scale * tl.load(weight_ptr + columns, inside), inside)


@pytest.mark.parametrize("size", [1, 30])
def test_rms_norm_even_where_the_sum_of_squares_is_past_fp16(size):
    x, weight, out = size * random(3, 3001), random(3001), output(3, 3001)
    rms_norm[(3,)](x, weight, out, 3001, 1e-6, 4096)
    assert_close(out, F.rms_norm(x.float(), (3001,), weight.float(), 1e-6), 4e-3)


def test_swiglu():
    @triton.jit
    def kernel(gate_ptr, up_ptr, out_ptr, size):
        offsets = tl.program_id(0).to(tl.int64) * 512 + tl.arange(0, 512)
        gate = tl.load(gate_ptr + offsets, offsets < size).to(tl.float32)
        up = tl.load(up_ptr + offsets, offsets < size)
        tl.store(out_ptr + offsets, gate * tl.sigmoid(gate) * up, offsets < size)

    gate, up, out = 4 * random(1300), random(1300), output(1300)
    kernel[(3,)](gate, up, out, 1300)
    assert_close(out, F.silu(gate.float()) * up, 3e-3)


@triton.jit
def linear_relu(a_ptr, b_ptr, bias_ptr, out_ptr, m, n, k, b_depth_stride, b_column_stride):
    rows, columns = (
        tl.program_id(0) * 32 + tl.arange(0, 32),
        tl.program_id(1) * 64 + tl.arange(0, 64),
    )
    depth = tl.arange(0, 32)
    a_ptrs = a_ptr + (rows % m)[:, None] * k + depth[None, :]
    b_ptrs = b_ptr + depth[:, None] * b_depth_stride + columns[None, :] * b_column_stride
    total = tl.zeros((32, 64), tl.float32)
    for start in range(0, k, 32):
        a = tl.load(a_ptrs, depth[None, :] < k - start, other=0)
        b = tl.load(b_ptrs, (depth[:, None] < k - start) & (columns[None, :] < n), other=0)
        total += tl.dot(a, b)
        a_ptrs += 32
        b_ptrs += 32 * b_depth_stride
    total = tl.maximum(total + tl.load(bias_ptr + columns, columns < n)[None, :], 0)
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(out_ptr + rows[:, None] * n + columns[None, :], total, inside)


@pytest.mark.parametrize("m, n, k", [(64, 64, 1024), (45, 70, 99)])
@pytest.mark.parametrize("transposed", [False, True])
def test_gemm_with_bias_and_relu(m, n, k, transposed):
    a, b, bias = random(m, k), random(n, k).T if transposed else random(k, n), random(n)
    grid = triton.cdiv(m, 32), triton.cdiv(n, 64)
    kernel = linear_relu[grid](a, b, bias, out := output(m, n), m, n, k, *b.stride())
    # A sum that was rounded at each step of the loop would be further off.
    assert_close(out, ((a.float() @ b.float()).half() + bias).relu(), 2e-3)
    assert "vmatExecute" in kernel.asm["rpurc"]


def test_a_3_by_3_convolution():
    @triton.jit
    def kernel(x_ptr, weight_ptr, out_ptr, height, width):
        pixels, channels = tl.program_id(0) * 32 + tl.arange(0, 32), tl.arange(0, 16)
        square = channels[:, None] * 16 + channels[None, :]
        total = tl.zeros((32, 16), tl.float32)
        for down in range(3):
            for across in tl.static_range(3):
                y, x = pixels // width + down - 1, pixels % width + across - 1
                inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
                offsets = (y * width + x)[:, None] * 16 + channels[None, :]
                patch = tl.load(x_ptr + offsets, inside[:, None], other=0)
                total += tl.dot(patch, tl.load(weight_ptr + (down * 3 + across) * 256 + square))
        offsets = pixels[:, None] * 16 + channels[None, :]
        tl.store(out_ptr + offsets, total, pixels[:, None] < height * width)

    x, weight, out = random(7, 9, 16), random(3, 3, 16, 16), output(7, 9, 16)
    kernel[(2,)](x, weight, out, 7, 9)
    expected = F.conv2d(x.permute(2, 0, 1).float(), weight.permute(3, 2, 0, 1).float(), padding=1)
    assert_close(out, expected.permute(1, 2, 0), 1e-3)


@pytest.mark.parametrize("causal", [False, True])
def test_attention(causal):
    q, k, v = (random(2, 77, 32) for _ in range(3))
    kernel = load_example("flash_attention")["attention_kernel"]
    kernel[(3, 2)](q, k, v, out := output(2, 77, 32), 77, 1.442695 / 32**0.5, causal, 32, 32, 32)
    expected = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=causal)
    assert_close(out, expected, 5e-3)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32, torch.int64])
def test_an_embedding(dtype):
    @triton.jit
    def kernel(table_ptr, ids_ptr, out_ptr):
        tokens, features = tl.arange(0, 8)[:, None], tl.arange(0, 32)[None, :]
        ids = tl.load(ids_ptr + tokens, tokens < 7, other=1).to(tl.int64)
        tl.store(out_ptr + tokens * 32 + features, tl.load(table_ptr + ids * 32 + features))

    table, ids = random(200, 32), torch.randint(0, 200, (7,))
    kernel[(1,)](table, ids.to(dtype), out := output(8, 32))
    assert_equal(out, table[[*ids.tolist(), 1]])
