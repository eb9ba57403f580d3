"""Dots whose factors an earlier program has packed, and the writes that must end that."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

import flagtree
from flagtree_cpu import instruction_sets

TYPES = {torch.float32: "*fp32", torch.bfloat16: "*bf16", torch.float16: "*fp16", torch.int8: "*i8"}
SETS = [
    name
    for name in ("avx2", "avxvnni", "avx512", "avx512bf16", "amxfp16", "amx")
    if instruction_sets.host().processor.startswith("x86")
    and instruction_sets.find(name).runs_here()
] or [instruction_sets.host().name]


def draw(*shape, dtype):
    """Small integers, so that every order of a sum is exact."""
    return torch.randint(-8, 8, shape).to(dtype)


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, M, N, K, a_row, a_column, b_row, b_column):
    m = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    n = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    total = tl.zeros((64, 128), c_ptr.dtype.element_ty)
    for start in range(0, K, 128):
        k = start + tl.arange(0, 128)
        a = tl.load(a_ptr + m * a_row + k[None, :] * a_column, (m < M) & (k[None, :] < K), 0)
        b = tl.load(b_ptr + k[:, None] * b_row + n * b_column, (k[:, None] < K) & (n < N), 1)
        total = tl.dot(a, b, total, out_dtype=total.dtype)
    tl.store(c_ptr + m * N + n, total, (m < M) & (n < N))


def check_matmul(name, dtype, m, n, k, left, right):
    types = [TYPES[dtype]] * 2 + ["*i32" if dtype == torch.int8 else "*fp32"] + ["i32"] * 7
    source = triton.compiler.ASTSource(matmul, dict(zip(matmul.arg_names, types, strict=True)))
    kernel = triton.compile(source, flagtree.target(f"cpu:{name}"))
    a = torch.empty(k, m, dtype=dtype).T if left else torch.empty(m, k, dtype=dtype)
    b = torch.empty(n, k, dtype=dtype).T if right else torch.empty(k, n, dtype=dtype)
    # The second launch finds other numbers at the same addresses.
    for _ in range(2):
        a.copy_(draw(m, k, dtype=dtype)), b.copy_(draw(k, n, dtype=dtype))
        c = torch.full((m, n), 12345, dtype=torch.int32 if dtype == torch.int8 else torch.float32)
        grid = triton.cdiv(m, 64), triton.cdiv(n, 128), 1
        kernel[grid](a, b, c, m, n, k, *a.stride(), *b.stride())
        assert torch.equal(c.float(), a.float() @ b.float())


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("name", SETS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(400, 700), st.integers(500, 900), st.integers(129, 400), *[st.booleans()] * 2)
def test_any_grid(name, dtype, m, n, k, left, right):
    check_matmul(name, dtype, m, n, k, left, right)


@pytest.mark.parametrize("depth", [3072, 5120])
def test_more_factors_than_a_thread_keeps(depth):
    check_matmul(instruction_sets.host().name, torch.float32, 512, 384, depth, False, True)


@triton.jit
def rewrite_between_dots(a_ptr, b_ptr, alias_ptr, order_ptr, out_ptr, row, HOW: tl.constexpr):
    """Changes one row of `b` in every eighth iteration, by which time it has been kept."""
    i = tl.arange(0, 64)
    square = i[:, None] * 64 + i[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for step in range(32):
        total = tl.dot(tl.load(a_ptr + square), tl.load(b_ptr + square), total)
        if step % 8 == 7:
            value = step.to(b_ptr.dtype.element_ty)
            if HOW == "window":
                tl.store(alias_ptr + row * 64 + i, value)
            elif HOW == "backwards":
                tl.store(
                    alias_ptr + row * 64 + 127 - tl.arange(0, 128), value, tl.arange(0, 128) > 63
                )
            elif HOW == "wrapped":
                tl.store(alias_ptr + row * 64 + (i + step) % 64, value)
            elif HOW == "scatter":
                tl.store(alias_ptr + row * 64 + tl.load(order_ptr + i), value)
            elif HOW == "scalar":
                for column in range(64):
                    tl.store(alias_ptr + row * 64 + column, value)
            else:
                tl.atomic_xchg(alias_ptr + row * 64 + i, value)
    tl.store(out_ptr + square, total)


@pytest.mark.parametrize("row", [0, 63])
@pytest.mark.parametrize("how", ["window", "backwards", "wrapped", "scatter", "scalar", "atomic"])
def test_a_program_sees_its_own_writes(how, row):
    a, b = draw(2, 64, 64, dtype=torch.float32)
    current, expected = b.clone(), torch.zeros(64, 64)
    for step in range(7, 32, 8):
        expected += 8 * a @ current
        current[row] = step
    out = torch.full((64, 64), torch.nan)
    rewrite_between_dots[(1,)](a, b, b, torch.randperm(64), out, row, how)
    assert torch.equal(out, expected)


@triton.jit
def multiply_after_a_flag(a_ptr, b_ptr, flag_ptr, out_ptr):
    """Program 8 replaces `b`, and then sets the flag."""
    square = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    is_set = tl.atomic_add(flag_ptr, 0)
    product = tl.dot(tl.load(a_ptr + square), tl.load(b_ptr + square))
    tl.store(out_ptr + tl.program_id(0) * 4096 + square, tl.where(is_set == 1, product, 0.0))
    if tl.program_id(0) == 8:
        tl.store(b_ptr + square, 1.0)
        tl.atomic_xchg(flag_ptr, 1)


def test_a_program_sees_what_it_has_synchronised_with():
    a, b = draw(2, 64, 64, dtype=torch.float32)
    out = torch.full((2048, 64, 64), torch.nan)
    multiply_after_a_flag[(len(out),)](a, b, torch.zeros(1, dtype=torch.int32), out)
    later = out[out.flatten(1).any(1)]
    assert len(later) and torch.equal(later, (a @ torch.ones(64, 64)).expand_as(later))
