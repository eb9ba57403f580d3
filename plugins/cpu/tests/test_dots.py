"""The runtime's dots, on each instruction set that runs here, in every layout of their factors."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import flagtree
from flagtree_cpu import instruction_sets

SETS = "avx2", "avxvnni", "avx512", "avx512bf16", "amx", "amxfp16", "neonmmla"
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16, "i8": torch.int8}
SHAPES = (1, 64, 128), (8, 16, 64), (16, 32, 16), (32, 128, 64), (64, 16, 128)


@triton.jit(do_not_specialize=["a_row", "a_column", "b_row", "b_column", "rows"])
def product(
    a_ptr, b_ptr, c_ptr, a_row, a_column, b_row, b_column, rows,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
):  # fmt: skip
    """Adds two products to `c`. The second has computed and transposed factors."""
    m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    total = tl.load(c_ptr + m * N + n)
    for start in range(0, 3 * K, K):
        a = tl.load(a_ptr + m * a_row + (start + k)[None, :] * a_column, m < rows, 0)
        b = tl.load(b_ptr + (start + k)[:, None] * b_row + n * b_column)
        total = tl.dot(a, b, total, out_dtype=total.dtype)
    a = tl.load(a_ptr + m.T * a_row + k[:, None] * a_column, rows > m.T, 0)
    b = tl.load(b_ptr + k[None, :] * b_row + n.T * b_column)
    total += tl.dot(tl.where(k[:, None] > 0, a, 0).to(a.dtype).T, b.T, out_dtype=total.dtype)
    tl.store(c_ptr + m * N + n, total)


def make(shape, dtype, layout):
    """Small integers, so that every order of the sum is exact."""
    limit = 128 if dtype == torch.int8 else 8
    whole = torch.randint(-limit, limit, (2 * shape[0] + 1, 2 * shape[1] + 1)).to(dtype)
    whole = whole.T.contiguous().T if layout == "columns" else whole
    step = 2 if layout == "strided" else 1
    return whole[1::step, 1::step][: shape[0], : shape[1]]


def check_products(launch, dtype, shape):
    m, n, k = shape
    for left, right, rows in itertools.product(*[("rows", "columns", "strided")] * 2, (m, m // 3)):
        a, b = make((m, 3 * k), dtype, left), make((3 * k, n), dtype, right)
        c = torch.randint(-99, 99, (m, n)).to(torch.int32 if dtype == torch.int8 else torch.float32)
        kept = a.double() * (torch.arange(m) < rows)[:, None]
        expected = c + kept @ b.double() + kept[:, 1:k] @ b[1:k].double()
        launch(a, b, c, *a.stride(), *b.stride(), rows, m, n, k)
        assert torch.equal(c.double(), expected), (left, right, rows)


def compile_product(name, kind, shape):
    factor = {"f32": "*fp32", "f16": "*fp16"}.get(kind, f"*{kind}")
    types = [factor, factor, "*i32" if kind == "i8" else "*fp32", *["i32"] * 5, *["constexpr"] * 3]
    signature = dict(zip(product.arg_names, types, strict=True))
    source = triton.compiler.ASTSource(product, signature, dict(zip("MNK", shape, strict=True)))
    return triton.compile(source, flagtree.target(f"cpu:{name}"))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("name", SETS)
def test_products(name, kind, shape):
    try:
        chosen = instruction_sets.find(name)
    except flagtree.BackendError as error:
        pytest.skip(str(error))
    if not chosen.runs_here():
        pytest.skip(f"this processor lacks {name}")
    torch.manual_seed(0)
    kernel = compile_product(name, kind, shape)
    check_products(kernel[(1, 1, 1)], DTYPES[kind], shape)
    if shape == (32, 128, 64):
        own = [each for each in chosen.dots if each.endswith(f"_{kind}")]
        assert not own or f"@flagtree_dot_keeping_{own[0]}(" in kernel.asm["llir"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_rows_of_zeros_still_meet_an_infinity(dtype):
    a, b, c = (
        torch.ones(16, 192, dtype=dtype),
        torch.ones(192, 128, dtype=dtype),
        torch.ones(16, 128),
    )
    b[100, 70] = torch.inf
    product[(1,)](a, b, c, *a.stride(), *b.stride(), 2, 16, 128, 64)
    expected = torch.ones(16, 128)
    expected[:2], expected[:2, 70], expected[2:, 70] = 1 + 192 + 63, torch.inf, torch.nan
    torch.testing.assert_close(c, expected, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_rows_a_power_of_two_apart(dtype):
    a, b = make((8, 1024), dtype, "rows").contiguous()[:, :96], make((96, 512), dtype, "rows")
    product[(1,)](a, b, c := torch.ones(8, 512), *a.stride(), *b.stride(), 8, 8, 512, 32)
    assert torch.equal(c, 1 + a.float() @ b.float() + a[:, 1:32].float() @ b[1:32].float())


@triton.jit
def batched(a_ptr, b_ptr, c_ptr):
    i = tl.arange(0, 2 * 32 * 32).reshape(2, 32, 32)
    tl.store(c_ptr + i, tl.dot(tl.load(a_ptr + i), tl.load(b_ptr + i).permute(0, 2, 1)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_batches(dtype):
    a, b = torch.randn(2, 2, 32, 32).to(dtype)
    batched[(1,)](a, b, c := torch.full((2, 32, 32), torch.nan))
    torch.testing.assert_close(c.double(), a.double() @ b.double().mT, atol=1e-4, rtol=1e-4)


@triton.jit
def square_in_place(x_ptr, out_ptr):
    i = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(x_ptr + i)
    tl.store(x_ptr + i, 0.0)
    tl.store(out_ptr + i, tl.dot(x, x.T))


def test_a_factor_is_read_before_a_later_store():
    x = torch.randn(32, 32)
    square_in_place[(1,)](x.clone(), out := torch.full_like(x, torch.nan))
    torch.testing.assert_close(out, x @ x.T, atol=1e-4, rtol=1e-4)


def test_amx_on_a_model_of_its_instructions(tmp_path):
    plugin = Path(__file__).parents[1]
    compiler = Path(os.environ.get("LLVM_SYSPATH") or "/usr/lib/llvm-22") / "bin/clang++"
    options = (
        "-std=c++17",
        "-O1",
        "-Wno-psabi",
        "-DROUTINES=FLAGTREE_X86_DOTS",
        "-o",
        tmp_path / "check",
    )
    headers = f"-I{plugin / 'lib'}", f"-I{plugin / 'tests/support/amx_model'}"
    sources = plugin / "tests/support/check_dots.cpp", plugin / "lib/Dots/x86_64/Amx.cpp"
    kept = plugin / "lib/Runtime/PackedFactors.cpp"
    subprocess.run([compiler, *options, *headers, *sources, kept], check=True)
    printed = subprocess.check_output([tmp_path / "check"], text=True)
    assert printed.splitlines() == [f"amx_{kind} right" for kind in ("bf16", "f16", "i8")]
