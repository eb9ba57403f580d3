"""Each rewrite on a real GPU, at the edges of its conditions."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

from flagtree_nvidia.options import PASSES
from hopper import IS_HOPPER
from programs import load_example, needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]
matmul = load_example("matmul")["matmul_kernel"].fn


def operand(rows, columns, dtype=torch.float16, transposed=False, multiple=8):
    """Small integers, so that products are exact, with NaN between the rows."""
    if transposed:
        return operand(columns, rows, dtype, False, multiple).T
    room = torch.full((rows, (columns // multiple + 1) * multiple), torch.nan)
    room[:, :columns] = torch.randint(-3, 4, (rows, columns))
    return room.to(dtype)[:, :columns]


def multiply(a, b, depth=64, **options):
    (m, k), n = a.shape, b.shape[1]
    c = torch.full((m, n), torch.nan)
    grid = (triton.cdiv(m, 128) * triton.cdiv(n, 128),)
    strides = *a.stride(), *b.stride(), *c.stride()
    kernel = matmul[grid](a, b, c, m, n, k, *strides, 128, 128, depth, **options)
    assert torch.equal(c, (a.double() @ b.double()).float())
    return kernel


def uses_tensor_maps(kernel):
    return "cp.async.bulk.tensor" in kernel.asm["ptx"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("a_transposed", [False, True])
@pytest.mark.parametrize("b_transposed", [False, True])
def test_products_in_every_layout(dtype, a_transposed, b_transposed):
    for m, n, k in ((8, 8, 8), (200, 136, 328), (128, 256, 192)):
        kernel = multiply(operand(m, k, dtype, a_transposed), operand(k, n, dtype, b_transposed))
        assert uses_tensor_maps(kernel) == IS_HOPPER


def test_fp8_products():
    a, b = (operand(200, 336, torch.float8_e5m2, multiple=16) for _ in range(2))
    assert uses_tensor_maps(multiply(a, b.T, depth=128)) == IS_HOPPER


@pytest.mark.parametrize("multiple", [1, 2, 4, 8])
@pytest.mark.parametrize("transposed", [False, True])
def test_products_of_any_size(multiple, transposed):
    sizes = st.integers(1, 40).map(lambda size: 16 * size + multiple)

    @settings(max_examples=12)
    @given(sizes, sizes, sizes)
    def check(m, n, k):
        multiply(
            operand(m, k, multiple=multiple), operand(k, n, torch.float16, transposed, multiple)
        )

    check()


def test_launches_that_tensor_maps_cannot_serve():
    a, b = operand(64, 128, multiple=16), operand(128, 64, multiple=16)
    assert uses_tensor_maps(multiply(a, b)) == IS_HOPPER
    assert not uses_tensor_maps(multiply(a[:1].expand(64, 128), b))
    assert not uses_tensor_maps(multiply(a[:, :0], b[:0]))
    multiply(a[:, 1:65], b[:64])


def test_a_compiled_kernel_takes_other_sizes():
    first = operand(72, 72)
    kernel = multiply(first, first)
    for size in (136, 70, 67):
        # Stock too has assumed that 16 divides the strides.
        a, c = operand(size, size, multiple=16), torch.full((size, size), torch.nan)
        sizes = size, size, size, *a.stride(), *a.stride(), *c.stride()
        kernel[(triton.cdiv(size, 128) ** 2, 1, 1)](a, a, c, *sizes, 128, 128, 64)
        assert torch.equal(c, a.float() @ a.float())


def test_tensor_maps_in_a_graph():
    a, b, c = operand(200, 136), operand(136, 72), torch.empty(200, 72)
    arguments = a, b, c, 200, 72, 136, *a.stride(), *b.stride(), *c.stride(), 128, 128, 64
    matmul[(2,)](*arguments)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        matmul[(2,)](*arguments)
    multiply(operand(200, 136), operand(136, 72))
    a.copy_(operand(200, 136))
    graph.replay()
    assert torch.equal(c, a.float() @ b.float())


def test_what_fits_stock_still_fits():
    a = operand(260, 516, multiple=4)
    multiply(a, a.T, num_stages=16)


@triton.jit
def square(x_ptr, out_ptr, rows, depth, WRITES_FIRST: tl.constexpr):
    lanes = tl.arange(0, 64)
    pointers = x_ptr + (lanes % rows)[:, None] * depth + tl.arange(0, 256)[None, :]
    if WRITES_FIRST:
        tl.store(pointers, 2)
        tl.debug_barrier()
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 256):
        x = tl.load(pointers + start)
        total = tl.dot(x, x.T, total)
    tl.store(out_ptr + lanes[:, None] * 64 + lanes[None, :], total)


@pytest.mark.parametrize("writes_first", [False, True])
def test_wrapped_rows_that_are_stored_and_memory_that_is_written(writes_first):
    x, out = operand(48, 512).contiguous(), torch.full((64, 64), torch.nan)
    square[(1,)](x, out, 48, 512, writes_first)
    wrapped = x[torch.arange(64) % 48].float()
    assert torch.equal(out, wrapped @ wrapped.T)


@pytest.mark.parametrize("length", [1, 63, 64, 333])
@pytest.mark.parametrize("causal", [False, True])
def test_attention(length, causal):
    *qkv, out = (torch.randn(2, 3, length, 128, dtype=torch.float16) for _ in range(4))
    load_example("flash_attention")["attention"](*qkv, out.fill_(torch.nan), causal)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *(each.float() for each in qkv), is_causal=causal
    )
    torch.testing.assert_close(out.float(), expected, rtol=4e-3, atol=4e-3)


@triton.jit(do_not_specialize=["divisor"])
def divide(x_ptr, out_ptr, divisor):
    lanes = tl.arange(0, 1024)
    x = tl.load(x_ptr + lanes)
    tl.store(out_ptr + lanes, x // divisor)
    tl.store(out_ptr + 1024 + lanes, x % divisor)


def test_division():
    @settings(max_examples=200)
    @given(st.integers(-(2**31), 2**31 - 1).filter(lambda number: number not in (0, -1)))
    def check(divisor):
        x = torch.randint(-(2**31), 2**31, (1024,))
        x[:6] = torch.tensor([-(2**31), 2**31 - 1, 0, -1, divisor, ~divisor])
        divide[(1,)](x.int(), out := torch.full((2, 1024), 99, dtype=torch.int32), divisor)
        assert torch.equal(out[0], x.div(divisor, rounding_mode="trunc"))
        assert torch.equal(out[1], x.fmod(divisor))

    check()


@pytest.mark.parametrize("shift", [-12, 12])
def test_remainders_of_negative_numbers(shift):
    @triton.jit
    def rotate(x_ptr, out_ptr, shift, period):
        lanes = tl.arange(0, 512)
        tl.store(out_ptr + lanes, tl.load(x_ptr + 64 + (lanes - shift) % period))

    rotate[(1,)](x := torch.randn(128), out := torch.full((512,), torch.nan), shift, 12)
    assert torch.equal(out, x[64 + (torch.arange(512) - shift).fmod(12)])


@triton.jit
def mix_rows(x_ptr, out_ptr, sums_ptr, width, period):
    total = tl.zeros((1024,), tl.float32)
    for start in range(0, width, 1024):
        columns = start + tl.arange(0, 1024)
        offsets, inside = tl.program_id(0) * width + columns, columns < width
        x = tl.load(x_ptr + offsets, inside, other=0).to(tl.float32)
        tl.store(out_ptr + offsets, tl.sigmoid(x) * x + 0.3 * x + columns % period, inside)
        total += x
    tl.store(sums_ptr + tl.program_id(0), tl.sum(total))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("width", [1000, 2052, 3074, 4099])
@pytest.mark.parametrize("shift", [0, 1, 2])
def test_elementwise_results_keep_every_bit(dtype, width, shift):
    x = torch.randn(7 * width + shift, dtype=dtype)[shift:]
    outputs = []
    for disabled in ((), PASSES):
        out, sums = torch.full_like(x, torch.nan), torch.full((7,), torch.nan)
        mix_rows[(7,)](x, out, sums, width, 37, disabled_passes=disabled)
        torch.testing.assert_close(sums, x.float().view(7, -1).sum(1), rtol=1e-4, atol=1e-3)
        outputs.append(out)
    assert torch.equal(*outputs)


def test_overlapping_launches_see_each_others_results():
    @triton.jit
    def reverse(x_ptr, out_ptr, size):
        offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
        tl.store(out_ptr + offsets, tl.load(x_ptr + size - 1 - offsets) + 1)

    x = torch.randint(0, 1000, (1 << 18,), dtype=torch.int32)
    buffers = x.clone(), torch.zeros_like(x)
    reverse[(1024,)](*buffers, len(x))
    # The launches pile up behind this, so that they overlap.
    torch.cuda._sleep(10**8)
    for step in range(500):
        reverse[(1024,)](buffers[step % 2], buffers[1 - step % 2], len(x))
    assert torch.equal(buffers[0], x + 500)
