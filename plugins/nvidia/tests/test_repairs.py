"""What Triton's passes make of kernels that some release gets wrong. This needs no GPU."""

import re

import pytest
import triton
import triton.language as tl

import flagtree
from flagtree import triton_compat


def compile_kernel(kernel, element="fp32", make_source=triton.compiler.ASTSource, **constants):
    signature = {"x_ptr": f"*{element}", "size": "i32"} | dict.fromkeys(constants, "constexpr")
    aligned = {(0,): [["tt.divisibility", 16]]}
    source = make_source(kernel, signature, constants, aligned)
    return triton.compile(source, flagtree.target("nvidia:sm90")).asm


@triton.jit
def sum_products(x_ptr, size, AXIS: tl.constexpr):
    pointers = x_ptr + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
    x, y = tl.load(pointers), tl.load(pointers + size)
    tl.store(pointers, tl.sum(x[:, :, None] * y[None, :, :], AXIS))


@pytest.mark.parametrize(("element", "axis"), [("fp32", 1), ("fp32", 2), ("fp16", 1)])
def test_only_a_true_product_becomes_a_dot_and_never_in_tf32(element, axis):
    asm = compile_kernel(sum_products, element, AXIS=axis)
    assert ("tt.dot" in asm["ttir"]) == ((element, axis) == ("fp32", 1))
    assert ".tf32" not in asm["ptx"]


def test_a_reshape_keeps_its_order_beside_indices():
    @triton.jit
    def kernel(x_ptr, size, INDEXED: tl.constexpr):
        x = tl.load(x_ptr + tl.arange(0, 32)[:, None] + tl.arange(0, 64) * 32).reshape(2048)
        tl.store(x_ptr, tl.argmax(x, 0) if INDEXED else tl.max(x, 0))

    assert "allow_reorder" in compile_kernel(kernel, INDEXED=False)["ttir"]
    assert "allow_reorder" not in compile_kernel(kernel, INDEXED=True)["ttir"]


def test_assembly_gets_whole_packs():
    @triton.jit
    def kernel(x_ptr, size):
        x = tl.broadcast_to(tl.load(x_ptr), (1024,))
        swap: tl.constexpr = "mov.b32 $0, $3; mov.b32 $1, $2;"
        y = tl.inline_asm_elementwise(swap, "=r,=r,r,r", [x], tl.float32, True, 2)
        tl.store(x_ptr + tl.arange(0, 1024), y)

    (line,) = re.findall(r"tt.elementwise_inline_asm.*", compile_kernel(kernel)["ttir"])
    assert "tensor<1024xf32>" in line


def test_sums_of_a_tall_tile_stay_in_their_rows():
    @triton.jit
    def kernel(x_ptr, size, ROW: tl.constexpr, COLUMN: tl.constexpr):
        rows, total = tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
        for start in range(0, size, 8):
            columns = start + tl.arange(0, 8)
            total += tl.sum(tl.load(x_ptr + rows[:, None] * ROW + columns * COLUMN), 1)
        tl.store(x_ptr + rows, total)

    # The reshape renames a thread's registers, as if they went along a row first.
    assert "allow_reorder" not in compile_kernel(kernel, ROW=1, COLUMN=1024)["ttgir"]
    by_rows = compile_kernel(kernel, ROW=1024, COLUMN=1)["ttir"]
    assert "inline_asm" not in by_rows


@pytest.mark.parametrize("form", ["minimum", "reshape", "reshape first", "transposition"])
def test_runs_that_only_triton_follows_are_repaired_too(form):
    @triton.jit
    def kernel(x_ptr, size, FORM: tl.constexpr):
        i = tl.arange(0, 1024)
        if FORM == "minimum":
            rests = (tl.minimum(i, i + 16) - 32) % 16
        elif FORM == "reshape":
            rests = (i - 32).reshape(16, 64) % 16
        elif FORM == "reshape first":
            rests = (i.reshape(16, 64) - 32) % 16
        else:
            rests = (i - 32)[:, None].T % 16
        tl.store(x_ptr + rests, 1)

    assert "st.global.v" not in compile_kernel(kernel, FORM=form)["ptx"]


def find_stored(asm):
    return re.findall(r'st\.global.*?"\(i32 (\S+),', asm["llir"])


@pytest.mark.parametrize("assumes", [False, True])
def test_a_flattened_loop_skips_an_empty_one(assumes):
    @triton.jit
    def kernel(x_ptr, size, ASSUMES: tl.constexpr):
        # Only LLVM knows that this is negative, and then works out the total.
        stop, total = (tl.program_id(1) >> 20) - 3, 0
        if ASSUMES and size == 7:
            tl.assume(stop > 5)
        for _ in tl.range(0, 4, flatten=True):
            for _ in range(5, stop):
                total += 1
        tl.store(x_ptr, total)

    assert find_stored(compile_kernel(kernel, "i32", ASSUMES=assumes)) == ["0"]


def test_a_flattened_loop_loads_its_bound_in_each_step():
    @triton.jit
    def kernel(x_ptr, size):
        for row in tl.range(0, size, flatten=True):
            for index in range(tl.load(x_ptr)):
                tl.store(x_ptr + index, row)

    ttgir = compile_kernel(kernel, "i32")["ttgir"]
    assert ttgir.index("scf.for") < ttgir.index("tt.load")


def test_a_flattened_loop_may_hold_a_while():
    @triton.jit
    def kernel(x_ptr, size):
        for row in tl.range(0, 2, flatten=True):
            total = 0
            for index in range(4):
                total += index
            while total < size:
                total *= 3
            tl.store(x_ptr + row, total)

    compile_kernel(kernel, "i32")


FOREIGN = """
tt.func public @kernel(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %size: i32) {
  %i = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %sixteen = arith.constant dense<16> : tensor<1024xi32>
  %below = arith.subi %i, %sixteen : tensor<1024xi32>
  %rest = arith.remsi %below, %sixteen : tensor<1024xi32>
  %base = tt.splat %x : !tt.ptr<i32> -> tensor<1024x!tt.ptr<i32>>
  %pointers = tt.addptr %base, %rest : tensor<1024x!tt.ptr<i32>>, tensor<1024xi32>
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.global>}
  %time = nvvm.read.ptx.sreg.clock : i32
  %times = tt.splat %time : i32 -> tensor<1024xi32>
  tt.store %pointers, %times : tensor<1024x!tt.ptr<i32>>
  tt.return
}
"""


def test_a_kernel_with_unknown_operations_is_repaired(tmp_path, caplog):
    class Extended(triton.compiler.ASTSource):
        def hash(self):
            return str(tmp_path)

        def make_ir(self, *given):
            return triton_compat.parse_ttir(FOREIGN, like=super().make_ir(*given))

    @triton.jit
    def kernel(x_ptr, size):
        pass

    ptx = compile_kernel(kernel, "i32", Extended)["ptx"]
    assert "st.global.v" not in ptx and "%clock" in ptx and "fence.proxy.async.global" in ptx
    assert "without our speed-ups" in caplog.text


@triton.jit
def add_unless_zero(a, b):
    if a != 0:
        b += a
    return b


def test_a_combiner_may_branch():
    @triton.jit
    def kernel(x_ptr, size):
        pointers = x_ptr + tl.arange(0, 256)
        x = tl.load(pointers)
        total = tl.reduce(x, 0, add_unless_zero)
        tl.store(pointers, tl.associative_scan(x, 0, add_unless_zero) / total)

    asm = compile_kernel(kernel)
    assert asm["cubin"] and "scf.if" not in asm["ttir"]
