"""Threads, memory, faults and instruction sets."""

import platform
import threading

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given
from hypothesis import strategies as st

import flagtree
from flagtree.conformance.guard_pages import guarded
from flagtree_cpu import _native
from programs import ADD_KERNEL, EXAMPLES, WITHOUT_TORCH, run, run_source

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86's instruction sets")


@triton.jit
def copy(source, target, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, tl.load(source + offsets, offsets < size), offsets < size)


def test_a_kernel_that_leaves_its_buffer_raises():
    x, out = guarded(torch.randn(1024)), torch.full((4096,), torch.nan)
    with pytest.raises(flagtree.LaunchError, match=r"illegal memory access .*kernel copy"):
        copy[(64,)](x, out, 2048, 64)
    copy[(64,)](x, out, 1024, 64)
    assert torch.equal(out[:1024], x)


def test_other_faults_still_reach_the_earlier_handler(tmp_path):
    crash = "import ctypes, faulthandler; faulthandler.enable(); check_add(); ctypes.string_at(8)"
    output = run_source(tmp_path, ADD_KERNEL, crash, status=-11, FLAGTREE_BACKEND="cpu")
    assert "Segmentation fault" in output


def test_a_failed_assertion_ends_the_program_and_not_the_process():
    @triton.jit(debug=True)
    def kernel(x_ptr):
        tl.device_assert(tl.load(x_ptr) > 0, "must be positive")
        tl.store(x_ptr, 5)

    with pytest.raises(flagtree.LaunchError, match=r"test_runtime.py:\d+: .*must be positive"):
        kernel[(1,)](x := torch.tensor([-1]))
    assert x == -1
    kernel[(1,)](x := torch.tensor([1]))
    assert x == 5


@triton.jit
def many_tiles(x_ptr, COUNT: tl.constexpr):
    offsets = tl.arange(0, 1 << 20)
    tiles = ()
    for i in tl.static_range(COUNT):
        tiles = tiles + (tl.load(x_ptr + i + offsets),)  # noqa: RUF005
    for i in tl.static_range(COUNT):
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) + tiles[i])


def test_the_largest_tiles_fit_a_thread_with_a_small_stack():
    x = torch.randn(2**20 + 3, dtype=torch.float64)
    expected = x[:-3] + x[:-3] + x[1:-2] + x[2:-1]
    before = threading.stack_size(1 << 20)
    thread = threading.Thread(target=many_tiles[(1,)], args=(x, 3))
    thread.start()
    threading.stack_size(before)
    thread.join()
    assert torch.equal(x[:-3], expected)


def test_tiles_past_the_limit_are_refused():
    with pytest.raises(triton.OutOfResources, match=str(256 << 20)):
        many_tiles[(1,)](torch.zeros(2**21, dtype=torch.float64), 33)


def test_code_size_does_not_grow_with_the_block():
    x = torch.zeros(8)
    blocks = 1024, 1 << 15, 1 << 16, 1 << 20
    sizes = [len(copy[(1,)](x, x, 8, block).asm["obj"]) for block in blocks]
    # From the third on, the loop is a function that other threads can call.
    assert sizes[1] < 1.1 * sizes[0] and sizes[3] < 1.1 * sizes[2] < 1.3 * sizes[0]


MEET = """
@triton.jit
def meet(count_ptr, busy_ptr):
    tl.atomic_add(count_ptr, 1)
    while tl.atomic_add(count_ptr, 0) < tl.num_programs(0):
        # A loop that stores gets no more threads, so the regular ones must meet.
        tl.store(busy_ptr + tl.program_id(0), 1)

def check_threads():
    count = torch.zeros(1, dtype=torch.int32)
    meet[(3,)](count, torch.zeros(3), launch_cooperative_grid=True)
    assert count == 3
"""


@pytest.mark.parametrize("warm", [True, False], ids=["launched before", "not launched before"])
def test_programs_run_side_by_side_after_a_fork(tmp_path, warm):
    program = f"""
    import os, signal
    torch.set_num_threads(3)
    torch.randn(1 << 20).sum()
    if {warm}:
        check_threads()
    if os.fork() == 0:
        signal.alarm(120)
        check_threads()
        check_add()
        os._exit(0)
    assert os.wait()[1] == 0
    check_threads()
    """
    run_source(tmp_path, ADD_KERNEL, MEET, program, FLAGTREE_BACKEND="cpu")


def test_the_gil_is_released():
    @triton.jit
    def wait_for_python(flags):
        tl.atomic_xchg(flags, 1)
        while tl.atomic_add(flags + 1, 0) == 0:
            pass

    flags = torch.zeros(2, dtype=torch.int32)
    thread = threading.Thread(target=wait_for_python[(1,)], args=(flags,))
    thread.start()
    while flags[0] == 0:
        assert thread.is_alive()
    flags[1] = 1
    thread.join()


def test_without_torch(tmp_path):
    program = """
    import ctypes, triton, triton.language as tl

    @triton.jit
    def square(address):
        program = tl.program_id(0)
        tl.store(address.to(tl.int64).to(tl.pointer_type(tl.int32)) + program, program * program)

    squares = (ctypes.c_int32 * 100)()
    square[(100,)](ctypes.addressof(squares))
    assert list(squares) == [n * n for n in range(100)]
    print(triton.runtime.driver.active.get_core_count())
    """
    assert (
        run_source(tmp_path, WITHOUT_TORCH, program, FLAGTREE_BACKEND="cpu", OMP_NUM_THREADS=3)
        == "3\n"
    )


def test_do_bench():
    x = torch.zeros(1 << 16)
    low, high = triton.testing.do_bench(
        lambda: copy[(64,)](x, x, len(x), 1024), 1, 5, quantiles=[0.1, 0.9]
    )
    assert 0 < low <= high


@triton.jit
def store_scalars(out_ptr, a: tl.int8, b: tl.int32, c: tl.int64, d: tl.uint32, e: tl.float32):
    values = a, b, c, d, e.to(tl.int32, bitcast=True)
    for i in tl.static_range(5):
        tl.store(out_ptr + i, values[i])


def signed(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@given(
    signed(8),
    signed(32),
    signed(64),
    st.integers(0, 2**32 - 1),
    st.floats(width=32, allow_nan=False),
)
def test_scalars_arrive_unchanged(a, b, c, d, e):
    store_scalars[(1,)](out := torch.zeros(5, dtype=torch.int64), a, b, c, d, e)
    assert out.tolist() == [a, b, c, d, torch.tensor(e).view(torch.int32).item()]


@pytest.mark.parametrize("name, value", [("a", -129), ("b", 2**32), ("d", 2**32), ("d", -(2**40))])
def test_a_scalar_that_does_not_fit_is_refused(name, value):
    scalars = dict.fromkeys("abcde", 0) | {name: value}
    with pytest.raises(OverflowError, match=f"'{name}' does not fit in"):
        store_scalars[(1,)](torch.zeros(5, dtype=torch.int64), **scalars)


def test_an_integer_may_be_given_with_either_sign():
    store_scalars[(1,)](out := torch.zeros(5, dtype=torch.int64), 200, 2**31 + 5, 2**64 - 1, -1, 0)
    assert out.tolist() == [-56, 5 - 2**31, -1, 2**32 - 1, 0]


def compile_copy(target):
    signature = {"source": "*fp32", "target": "*fp32", "size": "i32", "BLOCK": "constexpr"}
    return triton.compile(
        triton.compiler.ASTSource(copy, signature, {"BLOCK": 256}), flagtree.target(target)
    )


@on_x86
def test_each_instruction_set_has_its_own_cache_entry():
    narrow, wide = compile_copy("cpu:avx2"), compile_copy("cpu:AVX512")
    assert narrow.hash != wide.hash
    assert "<16 x float>" in narrow.asm["llir"] and "<32 x float>" in wide.asm["llir"]


@on_x86
@pytest.mark.skipif("avx512f" in _native.host_features(), reason="this processor has AVX-512")
def test_code_for_a_better_processor_is_never_run():
    with pytest.raises(flagtree.BackendError, match="avx512, which this processor lacks"):
        compile_copy("cpu:avx512")[(1, 1, 1)]


def test_code_for_another_backend_is_never_run():
    with pytest.raises(flagtree.BackendError, match="compiled for 'cuda'"):
        compile_copy("nvidia:sm90")[(1, 1, 1)]


@on_x86
def test_the_oldest_instruction_set():
    (attention,) = (path for path in EXAMPLES if path.stem == "flash_attention")
    assert "matches torch" in run(attention, FLAGTREE_BACKEND="cpu", FLAGTREE_CPU_ISA=" SSE2")
