"""Kernels that ran on the CPU, compiled for chips that need not be here."""

import runpy

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from triton._C.libtriton import ir

import flagtree
from flagtree import triton_compat
from flagtree.triton_compat.editing import ASSEMBLY, Editor
from programs import EXAMPLES


def record_launches(example, monkeypatch):
    """The source and options of each kernel that `example` compiles."""
    compiled = []
    monkeypatch.setattr(
        triton.knobs.compilation,
        "listener",
        lambda src, metadata, **_: compiled.append((src, metadata)),
    )
    with flagtree.use("cpu"):
        runpy.run_path(str(example), run_name="example")["main"]()
    monkeypatch.undo()
    return [(source, {"num_warps": metadata["num_warps"]}) for source, metadata in compiled]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_compile_to_cubin(example, monkeypatch, caplog):
    launches = record_launches(example, monkeypatch)
    # Each example starts with an aligned size and ends with a ragged one.
    chosen = {source.name: (source, options) for source, options in launches[::-1]}
    for source, options in [*chosen.values(), *launches[-2:]]:
        for chip in ("sm80", "sm90", "sm100"):
            kernel = triton.compile(source, flagtree.target(f"nvidia:{chip}"), options)
            assert kernel.asm["cubin"].startswith(b"\x7fELF")
            assert f".target sm_{chip[2:]}" in kernel.asm["ptx"]
    assert not caplog.records


@triton.jit
def add_up(x_ptr, out_ptr, n):
    lanes, total = tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
    for start in range(0, n, 1024):
        total += tl.load(x_ptr + start + lanes, start + lanes < n, other=0.0)
    tl.store(out_ptr + lanes, total)


@pytest.mark.parametrize("chip", ["sm80", "sm90"])
def test_a_loop_with_a_ragged_tail_compiles_on_every_release(chip):
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(2)}
    signature = {"x_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32"}
    source = triton.compiler.ASTSource(add_up, signature, attrs=aligned)
    ptx = triton.compile(source, flagtree.target(f"nvidia:{chip}")).asm["ptx"]
    assert ("ld.global.v4" in ptx) == (triton_compat.release() >= (3, 6))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_reach_hivm(example, monkeypatch):
    launches = record_launches(example, monkeypatch)
    for source in {source.name: source for source, _ in launches}.values():
        for chip in ("910B1", "910B4", "910_9391"):
            kernel = triton.compile(source, flagtree.target(f"ascend:{chip}"))
            assert kernel.metadata.target.arch == f"Ascend{chip}"
            assert "call @store_ubuf_to_gm" in kernel.asm["hivm"] and kernel.metadata.ub_bytes > 0


@triton.jit
def windowed(x_ptr, out_ptr, rows, first, last):
    row, column = tl.arange(0, 4)[:, None] + 4 * tl.program_id(1), tl.arange(0, 256)[None, :]
    for start in range(0, 1024, 256):
        columns = start + column
        x = tl.load(x_ptr + row * 1024 + columns, (row < rows) & (columns >= first), other=5.0)
        tl.store(out_ptr + row * 1024 + columns, x + 1, columns <= last)


@pytest.fixture(scope="module")
def rewritten_for_gpu(tmp_path_factory):
    signature = {"x_ptr": "*fp32", "out_ptr": "*fp32", "rows": "i32", "first": "i32", "last": "i32"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(2)}
    source = triton.compiler.ASTSource(windowed, signature, attrs=aligned)
    ttir = triton.compile(source, flagtree.target("nvidia:sm90")).asm["ttir"]
    assert "scf.if" in ttir
    path = tmp_path_factory.mktemp("ttir") / "windowed.ttir"
    path.write_text(ttir)
    # The plugin hides some conditions from Triton behind a move in PTX, which the CPU lacks.
    ir.load_dialects(context := ir.context())
    module = ir.parse_mlir_module(str(path), context)
    module.context = context
    for move in Editor(module).list(ASSEMBLY):
        assert move.get_str_attr("asm_string") == "mov.b32 $0, $1;"
        move.get_result(0).replace_all_uses_with(move.get_operand(0))
    path.write_text(str(triton_compat.simplify_ttir(module)))
    return triton.compile(str(path), flagtree.target("cpu"))


edges = st.sampled_from([-(2**31), -1, 0, 1, 255, 256, 257, 511, 512, 1022, 1023, 1024, 2**31 - 1])


@settings(max_examples=200)
@given(rows=st.integers(-1, 9), first=edges, last=edges)
def test_full_tile_versions_compute_the_same(rewritten_for_gpu, rows, first, last):
    """Runs the TTIR that the NVIDIA plugin hands to Triton, on the CPU."""
    x, out = torch.randn(8, 1024), torch.full((8, 1024), torch.nan)
    with flagtree.use("cpu"):
        rewritten_for_gpu[(1, 2, 1)](x, out, rows, first, last)
    row, column = torch.arange(8)[:, None], torch.arange(1024)
    expected = torch.where((row < rows) & (column >= first), x, 5.0) + 1
    torch.testing.assert_close(
        out, torch.where(column <= last, expected, torch.nan), equal_nan=True
    )
