"""Kernels that are too large for the chip as written, against torch."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

import flagtree
from flagtree.conformance import test_generated
from flagtree.conformance.tensors import poisoned
from flagtree_ascend import chips, compiler
from programs import EXAMPLES, load_example

pytestmark = pytest.mark.usefixtures("npu")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, capsys):
    load_example(example.stem)["main"]()
    assert "matches torch" in capsys.readouterr().out


@pytest.mark.parametrize("seed", [1334, 1794, 1984])
def test_generated_kernels_that_can_crash_the_vendors_compiler(seed, tmp_path):
    test_generated.test_generated_kernel(seed, tmp_path)


@pytest.mark.parametrize("m, n, k", [(512, 256, 128), (300, 259, 70)])
def test_a_256_by_256_accumulator(m, n, k):
    a, b, out = torch.randn(m, k).half(), torch.randn(k, n).half(), poisoned(m, n)
    grid = triton.cdiv(m, 256), triton.cdiv(n, 256)
    kernel = load_example("gemm")["gemm_kernel"][grid](a, b, out, m, n, k, 256, 256, 64)
    torch.testing.assert_close(out, a.float() @ b.float(), rtol=1e-4, atol=1e-4)
    assert 0 < kernel.metadata.l0c_bytes <= 128 << 10 and kernel.metadata.l1_bytes > 0


@triton.jit
def standardize_in_place(x_ptr, size, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    pointers, inside = x_ptr + tl.program_id(0) * size + lanes, lanes < size
    y = tl.exp(tl.load(pointers, inside, other=-float("inf")))
    centred = tl.where(inside, y - tl.sum(y) / size, 0.0)
    tl.store(pointers, centred * tl.rsqrt(tl.sum(centred * centred) / size), inside)


def test_a_tile_that_is_needed_after_two_reductions():
    @settings(max_examples=20)
    @given(st.integers(1, 32767))
    def check(half):
        size = 2 * half + 1
        x = torch.randn(2, size)
        y = x.exp() - x.exp().mean(1, keepdim=True)
        kernel = standardize_in_place[(2,)](x, size, 65536)
        torch.testing.assert_close(x, y / y.square().mean(1, True).sqrt(), rtol=1e-4, atol=1e-4)
        assert 0 < kernel.metadata.ub_bytes <= chips.MEMORY_BYTES["UB"]

    check()


def test_sub_tiles_shrink_until_many_live_values_fit():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        lanes = tl.arange(0, 8192)
        a, b, c, d, e, f, g = [tl.zeros((8192,), tl.float32) for _ in (0, 1, 2, 3, 4, 5, 6)]
        for row in range(9):
            a, b, c, d, e, f, g = tl.load(x_ptr + row * 8192 + lanes) + g, a, b, c, d, e, f
        tl.store(out_ptr + lanes, a + b + c + d + e + f + g)

    x = torch.randn(9, 8192)
    compiled = kernel[(1,)](x, out := poisoned(8192))
    torch.testing.assert_close(out, x.sum(0))
    assert compiled.metadata.sub_tile_elements < 8192


@pytest.mark.parametrize("grid", [(70001, 1, 1), (3, 300, 100)])
def test_a_grid_past_65535(grid):
    @triton.jit
    def kernel(out_ptr):
        row = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
        program = row * tl.num_programs(0) + tl.program_id(0)
        tl.store(out_ptr + program, program)

    kernel[grid](out := poisoned(grid[0] * grid[1] * grid[2], dtype=torch.int32))
    assert torch.equal(out, torch.arange(len(out), dtype=torch.int32))


def test_autotuning_skips_what_cannot_fit(monkeypatch):
    monkeypatch.setattr(compiler, "MAX_SPILL_BYTES", 100 << 10)

    @triton.jit
    def kernel(x_ptr, out_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(out_ptr + lanes, tl.cumsum(tl.load(x_ptr + lanes, lanes < 100)), lanes < 100)

    x, out = torch.randn(100), poisoned(100)
    with pytest.raises(triton.OutOfResources, match="workspace"):
        kernel[(1,)](x, out, 65536)
    tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (65536, 128)], [])(kernel)
    tuned[(1,)](x, out)
    assert tuned.best_config.kwargs == {"BLOCK": 128}
    torch.testing.assert_close(out, x.cumsum(0))


@pytest.mark.parametrize("depth", [0, 32])
def test_a_sum_of_no_products(depth):
    a, b, out = torch.randn(32, 32).half(), torch.randn(32, 32).half(), poisoned(32, 32)
    load_example("gemm")["gemm_kernel"][(1, 1)](a, b, out, 32, 32, depth, 32, 32, 32)
    torch.testing.assert_close(out, a.float()[:, :depth] @ b.float()[:depth])


def test_what_ligers_npu_code_uses():
    from triton.language.extra.cann import libdevice
    from triton.language.math import tanh

    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 64))
        tl.store(out_ptr + tl.arange(0, 64), tanh(x) + libdevice.expm1(x))

    x = torch.randn(64)
    kernel[(1,)](x, out := poisoned(64), multibuffer=False)
    torch.testing.assert_close(out, x.tanh() + x.expm1())
    properties = triton.runtime.driver.active.utils.get_device_properties(0)
    assert properties["num_vectorcore"] == flagtree.device().core_count


def test_the_layout_of_a_strided_load_does_not_spread():
    """The vendor's compiler gives each element of such a copy 32 bytes."""

    @triton.jit
    def kernel(x_ptr, out_ptr, stride):
        lanes = tl.arange(0, 512)
        x = tl.load(x_ptr + lanes * stride)
        wide = x.to(tl.int32)
        tl.store(out_ptr + lanes * stride, tl.where(x > 3, wide * wide, wide // 7).to(tl.int8))

    x, out = torch.randint(0, 11, (512, 3), dtype=torch.int8), poisoned(512, 3, dtype=torch.int8)
    compiled = kernel[(1,)](x, out, 3)
    assert torch.equal(out[:, 0], torch.where(x > 3, x * x, x // 7)[:, 0])
    assert compiled.metadata.sub_tile_elements == 512 and "512x8xi32" not in compiled.asm["hivm"]


def test_an_atomic_and_a_store_of_the_same_constant():
    @triton.jit
    def kernel(flags_ptr, count_ptr, x_ptr):
        tl.store(flags_ptr + tl.program_id(0), 1)
        tl.atomic_add(count_ptr, 1)
        pointers = x_ptr + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        tl.store(
            pointers + 256 * (tl.program_id(0) + 1), tl.dot(tl.load(pointers), tl.load(pointers))
        )

    flags, count = poisoned(3, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    kernel[(3,)](flags, count, x := torch.randn(4, 16, 16))
    assert flags.tolist() == [1, 1, 1] and count == 3
    torch.testing.assert_close(x[1:], (x[0] @ x[0]).expand(3, -1, -1))


@pytest.mark.parametrize("rows", [1, 16])
def test_a_branch_gives_a_small_tile_of_bytes(rows):
    @triton.jit
    def kernel(x_ptr, flag, ROWS: tl.constexpr):
        pointers = x_ptr + tl.arange(0, ROWS)[:, None] * 16 + tl.arange(0, 16)[None, :]
        x = tl.load(pointers)
        if flag > 2:
            tl.store(pointers + ROWS * 16, x)
            x = (x.to(tl.int32) * 300).to(tl.int8)
        tl.store(pointers, x)

    before = torch.randint(-9, 9, (rows, 16), dtype=torch.int8)
    kernel[(1,)](x := torch.cat([before, -before]), 3, rows)
    assert torch.equal(x, torch.cat([(before.int() * 300).to(torch.int8), before]))


def test_a_strided_load_that_is_broadcast():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        rows = tl.arange(0, 8)[:, None]
        column = tl.load(x_ptr + rows * 3)
        tl.store(out_ptr + rows * 2 + tl.arange(0, 2), column + tl.arange(0, 2))

    x, out = torch.randn(8, 3), poisoned(8, 2)
    kernel[(1,)](x, out)
    assert out.equal(x[:, :1] + torch.arange(2))
