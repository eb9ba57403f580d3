"""What reaches the assembler. Compiling needs no GPU."""

import re

import triton
import triton.language as tl
from triton.backends.nvidia.compiler import CUDABackend

import flagtree


@triton.jit
def scale(x_ptr, out_ptr, size):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(x_ptr + offsets, offsets < size, cache_modifier=".cg")
    tl.debug_barrier()
    tl.store(out_ptr + offsets, x * 2, offsets < size, eviction_policy="evict_first")


def compile_scale(*divisible):
    signature = {"x_ptr": "*fp16", "out_ptr": "*fp16", "size": "i32"}
    hints = {(index,): [["tt.divisibility", 16]] for index in divisible}
    source = triton.compiler.ASTSource(scale, signature, attrs=hints)
    return triton.compile(source, flagtree.target("nvidia:sm90"))


def compile_with_stock(monkeypatch, *divisible):
    entry = triton.backends.backends["nvidia"]
    monkeypatch.setitem(triton.backends.backends, "nvidia", type(entry)(CUDABackend, entry.driver))
    return compile_scale(*divisible)


def test_ragged_sizes_keep_wide_accesses(monkeypatch):
    ours, stock = compile_scale(0, 1), compile_with_stock(monkeypatch, 0, 1)
    assert ours.hash != stock.hash
    assert ".v4.b32" not in stock.asm["ptx"]
    assert "ld.global.cg.v4.b32" in ours.asm["ptx"]
    assert "st.global.L1::evict_first" in ours.asm["ptx"]
    assert __file__ in ours.asm["ttir"]


def test_nothing_changes_where_nothing_is_gained(monkeypatch):
    aligned_size, misaligned_pointers = (0, 1, 2), ()
    ours = [compile_scale(*hints).asm["ptx"] for hints in (aligned_size, misaligned_pointers)]
    assert ours[0] == compile_with_stock(monkeypatch, *aligned_size).asm["ptx"]
    assert ours[1] == compile_with_stock(monkeypatch, *misaligned_pointers).asm["ptx"]


def compile_for_hopper(kernel):
    signature = {"x_ptr": "*fp32", "size": "i32"}
    source = triton.compiler.ASTSource(kernel, signature, attrs={(0,): [["tt.divisibility", 16]]})
    return triton.compile(source, flagtree.target("nvidia:sm90")).asm


def test_full_tiles_round_as_ragged_ones_do():
    @triton.jit
    def kernel(x_ptr, size):
        lanes = tl.arange(0, 1024)
        x = tl.load(x_ptr + lanes, lanes < size)
        tl.store(x_ptr + lanes, tl.where(lanes < size, x * x, 0.0) + x, lanes < size)

    asm = compile_for_hopper(kernel)
    assert "scf.if" in asm["ttir"] and "fma" not in asm["ptx"]


def test_a_large_strided_tile_without_a_mask():
    @triton.jit
    def kernel(x_ptr, size):
        pointers = x_ptr + tl.arange(0, 16384) * size
        tl.store(pointers, tl.load(pointers) + 1)

    assert "scf.if" not in compile_for_hopper(kernel)["ttir"]


def test_rows_that_count_down_are_not_taken_for_aligned():
    @triton.jit
    def kernel(x_ptr, size):
        rows, columns = 64 - tl.arange(0, 64), tl.arange(0, 64)
        tl.store(x_ptr + rows[:, None] * size + columns, 1)

    assert "st.global.v" not in compile_for_hopper(kernel)["ptx"]


def test_a_sum_stays_in_its_column_after_a_reshape():
    @triton.jit
    def kernel(x_ptr, size):
        rows, columns = tl.arange(0, 64), tl.arange(0, 2)
        x = tl.reshape(tl.trans(tl.load(x_ptr + 1 + rows[:, None] * 2 + columns)), (64, 2))
        tl.store(x_ptr + columns, tl.sum(x, 0))

    # Of a lane's five bits, the second tells the column.
    distances = re.findall(r"shfl.sync.bfly.*?, (\d+), 31", compile_for_hopper(kernel)["ptx"])
    assert {1, 4, 8, 16} <= set(map(int, distances))
