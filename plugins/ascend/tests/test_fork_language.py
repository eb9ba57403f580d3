"""The functions, keywords and types that Huawei's fork adds, against torch."""

import math

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

import flagtree
from flagtree.conformance.tensors import poisoned
from flagtree_ascend.language import dsa, libdevice
from flagtree_ascend.language import extension as al

pytestmark = pytest.mark.usefixtures("either_backend")
PIPE = al.PIPE


@triton.jit
def at(pointer, M: tl.constexpr, N: tl.constexpr):
    return pointer + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def move_slice(x_ptr, out_ptr, i, j, SHAPE: tl.constexpr, SIZES: tl.constexpr, STEPS: tl.constexpr):
    x = tl.load(at(x_ptr, SHAPE[0], SHAPE[1]))
    part = al.extract_slice(x, (i, j), SIZES, STEPS)
    tl.store(at(out_ptr, SIZES[0], SIZES[1]), part)
    changed = al.insert_slice(x, part + al.get_element(x, (i, j)), (i, j), SIZES, STEPS)
    tl.store(at(x_ptr, SHAPE[0], SHAPE[1]), changed)


@st.composite
def ranges(draw):
    whole = draw(st.sampled_from([1, 3, 8, 24, 64]))
    start, step = draw(st.integers(0, whole - 1)), draw(st.sampled_from([1, 1, 1, 2, 3]))
    return whole, start, draw(st.integers(1, len(range(start, whole, step)))), step


def test_slices():
    @settings(max_examples=10 if "Ascend" in flagtree.device().name else 40)
    @given(ranges(), ranges())
    def check(rows, columns):
        shape, starts, sizes, steps = zip(rows, columns, strict=True)
        where = tuple(slice(i, i + n * s, s) for _, i, n, s in (rows, columns))
        x = torch.randn(shape)
        part, expected = x[where].clone(), x.clone()
        expected[where] += x[starts]
        move_slice[(1,)](x, out := poisoned(*sizes), *starts, shape, sizes, steps)
        assert torch.equal(out, part) and torch.equal(x, expected)

    check()


@pytest.mark.parametrize("rows, width", [(6, 128), (4, 96), (16, 2048)])
def test_rows_are_collected_in_a_loop(rows, width):
    @triton.jit
    def kernel(x_ptr, index_ptr, out_ptr, M: tl.constexpr, N: tl.constexpr):
        indices, table = tl.load(index_ptr + tl.arange(0, M)), tl.zeros((M, N), tl.float16)
        for i in al.parallel(0, M, bind_sub_block=True):
            row = tl.load(x_ptr + dsa.extract_element(indices, (i,)) * N + tl.arange(0, N))
            table = dsa.insert_slice(table, row[None, :], (i, 0), (1, N), (1, 1))
        left = dsa.extract_slice(table, (0, 0), (M, N // 2), (1, 1))
        right = dsa.extract_slice(table, (0, N // 2), (M, N // 2), (1, 1))
        table = dsa.insert_slice(table, -right, (0, 0), (M, N // 2), (1, 1))
        table = dsa.insert_slice(table, left, (0, N // 2), (M, N // 2), (1, 1))
        tl.store(at(out_ptr, M, N), table)

    x, index = torch.randn(20, width).half(), torch.randint(20, (rows,))
    compiled = kernel[(1,)](x, index, out := poisoned(rows, width, dtype=x.dtype), rows, width)
    left, right = x[index].chunk(2, 1)
    assert torch.equal(out, torch.cat([-right, left], 1))
    assert "tensor.insert " not in compiled.asm.get("npuir", ""), "a slice goes by elements"


@pytest.mark.parametrize("dtype, descending", [(torch.float16, False), (torch.int32, True)])
def test_sort_and_flip(dtype, descending):
    @triton.jit
    def kernel(x_ptr, out_ptr, DESCENDING: tl.constexpr):
        x = tl.load(at(x_ptr, 3, 7))
        tl.store(at(out_ptr, 3, 7), al.flip(al.sort(x, descending=DESCENDING), 0))

    x = (torch.randn(3, 7) * 9).to(dtype)
    if dtype.is_floating_point:
        x[0, :3] = torch.tensor([math.nan, math.inf, -math.inf])
    kernel[(1,)](x, out := torch.zeros_like(x), descending)
    expected = x.sort(descending=descending).values.flip(0)
    torch.testing.assert_close(out, expected, equal_nan=True, rtol=0, atol=0)


def test_loads_and_stores_by_index():
    @triton.jit
    def kernel(x_ptr, index_ptr, gathered_ptr, scattered_ptr, put_ptr, selected_ptr):
        index, rows = tl.load(at(index_ptr, 3, 4)), tl.load(index_ptr + 4 * tl.arange(0, 3))
        x = al.gather_out_to_ub(x_ptr, index, 5, 0, (6, 1), (3, 5), (0, 1), other=-1.0)
        tl.store(at(gathered_ptr, 3, 4), x)
        al.scatter_ub_to_out(scattered_ptr, x, index, 5, 0, (6, 1), (3, 4), (0, 1))
        al.index_put(put_ptr, rows, x, 0, 5, (3, 6), (0, 2), (6, 1))
        selected = al.index_select_simd(x_ptr, 0, rows, (5, 6), (-1, 3), (-1, 4))
        tl.store(at(selected_ptr, 3, 4), selected)

    x, index = torch.randn(5, 6), torch.tensor([[4, 0, 5, 1], [0, 2, 1, 3], [2, 4, 0, 0]])
    gathered, selected = poisoned(3, 4), poisoned(3, 4)
    scattered, put = torch.zeros(2, 5, 6)
    kernel[(1,)](x, index, gathered, scattered, put, selected)
    expected = torch.cat([x, torch.full((1, 6), -1.0)])[:, 1:5].gather(0, index)
    assert torch.equal(gathered, expected)
    assert torch.equal(scattered[:, 1:4], torch.zeros(6, 3).scatter(0, index[:, :3], expected)[:5])
    assert torch.equal(put[index[:, 0], 2:], expected) and put.count_nonzero() == 12
    assert not scattered[:, [0, 4, 5]].any()
    assert torch.equal(selected, torch.nn.functional.pad(x[index[:, 0], 3:], (0, 1)))


@pytest.mark.parametrize(
    "source, target",
    [("float32", "int8"), ("float32", "int32"), ("float16", "uint8"), ("int32", "int8"),
     ("int32", "uint8"), ("uint8", "int8"), ("int8", "int32")],
)  # fmt: skip
def test_a_saturating_cast(source, target):
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 12), care_padding=False)
        y = x.to(out_ptr.dtype.element_ty, overflow_mode="saturate")
        tl.store(out_ptr + tl.arange(0, 12), y)

    source, target = getattr(torch, source), getattr(torch, target)
    x = torch.tensor([-3e9, -300, -128.9, -1, -0.5, 0, 1.9, 127.5, 128, 255, 256, 2**31])
    x = x.to(source) if source.is_floating_point else x.long().to(source)
    kernel[(1,)](x, out := poisoned(12, dtype=target))
    limits = torch.iinfo(target)
    assert torch.equal(out, x.double().clamp(limits.min, limits.max).to(target))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_functions_of_narrow_floats(dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 32))
        results = (
            tl.exp(x), x.abs().sqrt(), tl.math.tanh(x), libdevice.pow(x, 2), libdevice.relu(x),
            libdevice.reciprocal(x), tl.cdiv(x, 0.25), libdevice.isfinited(1 / tl.floor(x)),
        )  # fmt: skip
        tl.static_assert(results[0].dtype == x.dtype)
        for i in tl.static_range(8):
            tl.store(out_ptr + i * 32 + tl.arange(0, 32), results[i])

    x = torch.randn(32).to(dtype)
    kernel[(1,)](x, out := poisoned(8, 32, dtype=dtype))
    expected = x.exp(), x.abs().sqrt(), x.tanh(), x * x, x.relu(), 1 / x, (4 * x).ceil()
    torch.testing.assert_close(out, torch.stack([*expected, (x.floor() != 0).to(dtype)]))


@pytest.mark.parametrize("dtype", [torch.int8, torch.int16, torch.float16, torch.bfloat16], ids=str)
def test_atomics_on_narrow_types(dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr):
        lanes = tl.arange(0, 6)
        x = tl.load(x_ptr + tl.program_id(0) * 6 + lanes)
        tl.atomic_max(out_ptr + lanes, x)
        tl.atomic_min(out_ptr + 6 + lanes, x)
        tl.atomic_add(out_ptr + 12 + lanes, x)

    x = torch.randint(-20, 20, (5, 6)).to(dtype)
    kernel[(4,)](x, out := x[4].repeat(3, 1))
    assert torch.equal(out, torch.stack([x.amax(0), x.amin(0), x.sum(0, dtype=dtype)]))


def test_a_mask_with_the_sign_bit():
    @triton.jit
    def kernel(x_ptr):
        pointers = x_ptr + tl.arange(0, 64)
        tl.store(pointers, (tl.load(pointers) | 0x80) ^ 0xF0)

    x = torch.randint(-128, 128, (64,), dtype=torch.int8)
    expected = (x | -128) ^ -16
    kernel[(1,)](x)
    assert torch.equal(x, expected)


def test_hints_and_options_change_nothing():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(at(x_ptr, 16, 16))
        al.compile_hint(x, "dot_pad_only_k")
        al.multibuffer(x, 2)
        tl.store(at(out_ptr, 16, 16), tl.dot(x, x))
        al.sync_block_set("cube", "vector", 1, al.PIPE.PIPE_FIX, al.PIPE.PIPE_MTE2)
        al.sync_block_wait("cube", "vector", 1, PIPE.PIPE_FIX, PIPE.PIPE_MTE2)
        tl.store(at(x_ptr, 16, 16), tl.load(at(out_ptr, 16, 16)) + 1)

    x = torch.randn(16, 16)
    expected = x @ x + 1
    options = {"sync_solver": True, "enable_select_analysis": False, "force_simt_only": False}
    kernel[(1,)](x, poisoned(16, 16), **options)
    torch.testing.assert_close(x, expected)


@triton.jit
def refused(x_ptr, CASE: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, 8))
    if CASE == "sub_vec_id":
        al.sub_vec_id()
    elif CASE == "sync_block_all":
        al.sync_block_all("all", 0)
    elif CASE == "after the sync_block_set":
        al.sync_block_wait("cube", "vector", 0)
    elif CASE == "side by side":
        with al.scope(core_mode="cube"):
            al.sync_block_set("cube", "vector", 0)
        al.sync_block_wait("cube", "vector", 0)
    elif CASE == "does not lie within":
        al.extract_slice(x, (5,), (4,), (1,))
    elif CASE == "needs an integer type":
        x.to(tl.float16, overflow_mode="saturate")
    else:
        al.compile_hint(x, "bitwise_mask")


@pytest.mark.parametrize(
    "case",
    ["sub_vec_id", "sync_block_all", "after the sync_block_set", "side by side",
     "does not lie within", "needs an integer type", "would change a result"],
)  # fmt: skip
def test_what_could_change_a_result_is_refused(case):
    with pytest.raises(triton.CompilationError) as caught:
        refused[(1,)](torch.zeros(8), case)
    assert case in f"{caught.value.error_message} {caught.value.__cause__}".replace(f'"{case}"', "")


@triton.jit
def add_powers(x_ptr, STEPS: tl.constexpr, scale, out_ptr, SHAPE: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, SHAPE[0]))
    for step in tl.static_range(STEPS):
        power: tl.constexpr = 1 << step
        x += power * scale
    tl.store(out_ptr + tl.arange(0, SHAPE[0]), x)


@pytest.mark.parametrize("scale", [1, 3])
def test_constants_in_unrolled_loops_and_launches_without_constants(scale):
    x, first, second = torch.randn(8), poisoned(8), poisoned(8)
    kernel = add_powers[(1,)](x, 3, scale, first, (8,))
    kernel[(1, 1, 1)](x, scale, second)
    torch.testing.assert_close(first, x + 7 * scale)
    assert torch.equal(first, second)
    with pytest.raises(TypeError, match="takes 5 arguments, constants included, but got 4"):
        kernel[(1, 1, 1)](x, 3, scale, second)


@pytest.mark.parametrize(("scale_type", "bias"), [(torch.int8, 0), (torch.uint8, 127)])
def test_signed_scales_of_a_dot_have_no_bias(scale_type, bias):
    @triton.jit
    def kernel(x_ptr, scale_ptr, out_ptr):
        x, scale = tl.load(at(x_ptr, 32, 32)), tl.load(at(scale_ptr, 32, 1))
        tl.store(at(out_ptr, 32, 32), tl.dot_scaled(x, scale, "bf16", x, scale, "bf16"))

    x, exponents = torch.randn(32, 32).bfloat16(), torch.randint(-4, 4, (32, 1))
    kernel[(1,)](x, (exponents + bias).to(scale_type), out := poisoned(32, 32))
    expected = (x.float() * 2.0**exponents) @ (x.float() * 2.0**exponents.T)
    torch.testing.assert_close(out, expected, atol=1e-3, rtol=1e-4)


def test_a_histogram_of_64_bits():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        tl.store(out_ptr + tl.arange(0, 8), tl.histogram(tl.load(x_ptr + tl.arange(0, 100)), 8))

    x = torch.randint(8, (100,))
    x[:10] += torch.tensor([2**32, -(2**32)]).repeat(5)
    kernel[(1,)](x, out := poisoned(8, dtype=torch.int32))
    assert out.tolist() == x[10:].bincount(minlength=8).tolist()
