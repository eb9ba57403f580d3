"""Which kernels get our schedule, and how they are launched. None of this needs a GPU."""

import pytest

from flagtree import triton_compat
from nvidia_programs import MATMUL

pytestmark = pytest.mark.skipif(triton_compat.release() < (3, 6), reason="the schedule needs 3.6")

TOPICS = """
def topics(kernel, status="done"):
    report(sorted({each["topic"] for each in kernel.metadata.remarks if each["status"] == status}))
"""
SQUARE = """
@triton.jit
def square(x, out, n, THEN: tl.constexpr = None):
    rows = tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, n, 64):
        tile = tl.load(x + rows[:, None] * n + start + tl.arange(0, 64)[None, :])
        total = tl.dot(tile, tile.T, total)
        if THEN == "store":
            tl.store(out + start, start)
    if THEN == "barrier":
        tl.debug_barrier()
    if THEN == "assembly":
        tl.inline_asm_elementwise("bar.sync 0; // $0", "=r", [], tl.int32, False, 1)
    if THEN == "overwrite":
        tl.store(out + rows[:, None] * 128 + rows[None, :], -total)
    tl.store(out + rows[:, None] * 128 + rows[None, :], total)

arguments = Tensor(8192), Tensor(16384), 512
"""


def list_launches(seen):
    return [
        (each["grid"], each["threads"])
        for each in seen
        if isinstance(each, dict) and "grid" in each
    ]


def test_a_block_for_each_multiprocessor_runs_all_programs(calls):
    program = "multiply(512, programs=1000), multiply(512, programs=5)\n"
    program += 'multiply(512, programs=1000, disabled_passes=("persistent",))'
    launches = list_launches(calls(MATMUL + program))
    assert launches == [([77, 1, 1], 384), ([5, 1, 1], 384), ([1000, 1, 1], 384)]


def test_an_autotuner_keeps_its_warps(calls):
    program = """
square[(1,)](*arguments, num_warps=4)
configs = [triton.Config({}, num_warps=4, num_stages=stages) for stages in (3, 4)]
time = lambda call, quantiles: [1.0] * 3
triton.autotune(configs, ["n"], do_bench=time)(triton.jit(square.fn))[(1,)](*arguments)
"""
    # Each has a warp group more, for the producer.
    assert [threads for _, threads in list_launches(calls(SQUARE + program))] == [384, 256]


def test_a_binary_for_another_launcher_keeps_its_warps(calls):
    program = """
signature = dict(x="*fp16", out="*fp16", n="i32", THEN="constexpr")
hints = {(index,): [["tt.divisibility", 16]] for index in range(3)}
source = triton.compiler.ASTSource(square, signature, dict(THEN=None), hints)
report(triton.compile(source, options=dict(num_warps=4)).metadata.num_warps)
"""
    assert calls(SQUARE + program) == [4]


def test_no_producer_runs_ahead_of_a_barrier_or_a_store(calls):
    program = """
topics(square.warmup(*arguments, grid=(1,)))
for obstacle in ("barrier", "assembly", "store"):
    kernel = square.warmup(*arguments, grid=(1,), THEN=obstacle)
    topics(kernel), topics(kernel, "declined")
"""
    plain, *others = calls(TOPICS + SQUARE + program)
    assert {"schedule", "persistent", "tma"} <= set(plain)
    for done, declined in zip(others[::2], others[1::2], strict=True):
        assert "schedule" in declined and not {"schedule", "persistent"} & set(done)


def test_shallow_dots_on_gathered_rows_keep_tritons_pipeline(calls):
    program = """
@triton.jit
def gathered(x, out, n, table, DEPTH: tl.constexpr):
    rows, total = tl.arange(0, 128), tl.zeros((128, 128), tl.float32)
    chosen = tl.load(table + rows)
    for start in range(0, n, DEPTH):
        columns = start + tl.arange(0, DEPTH)[None, :]
        left = tl.load(x + chosen[:, None] * n + columns)
        total = tl.dot(left, tl.load(x + rows[:, None] * n + columns).T, total)
    tl.store(out + rows[:, None] * 128 + rows[None, :], total)

for depth in (32, 64):
    topics(gathered.warmup(*arguments, Tensor(64, tl.int32), depth, grid=(1,)))
"""
    assert ["schedule" in each for each in calls(TOPICS + SQUARE + program)] == [False, True]


def test_rows_that_wrap_at_an_odd_size_get_a_producer_and_strided_ones_do_not(calls):
    program = """
@triton.jit
def wrapped(x, out, n, size, step):
    rows, total = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    pointers = x + rows[:, None] * size + ((tl.program_id(0) * 64 + rows) % size)[None, :] * step
    for start in range(0, n, 64):
        tile = tl.load(pointers)
        total = tl.dot(tile, tile, total)
        pointers += 64 * size
    tl.store(out + rows[:, None] * 64 + rows[None, :], total)

for step in (1, 9):
    topics(wrapped.warmup(*arguments, 50257, step, grid=(1,)))
"""
    assert ["schedule" in each for each in calls(TOPICS + SQUARE + program)] == [True, False]


def test_a_store_by_tma_is_ordered_after_the_threads_own(calls):
    program = """
for then in (None, "overwrite"):
    ptx = square.warmup(*arguments, then, grid=(1,)).asm["ptx"]
    report(["global.shared::cta" in ptx, "fence.proxy.async.global" in ptx])
"""
    assert calls(SQUARE + program) == [[True, False], [True, True]]


def test_a_length_is_not_overwritten_before_the_producer_has_read_it(calls):
    program = """
@triton.jit
def append(x, out, length, counter, n):
    count = tl.load(length)
    rows, total = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    for start in range(0, count, 64):
        tile = tl.load(x + rows[:, None] * n + start + rows[None, :])
        total = tl.dot(tl.exp(tl.dot(tile, tile.T)).to(tl.float16), tile, total)
    tl.store(out + rows[:, None] * 64 + rows[None, :], total)
    tl.store(counter, count + 1)

for kind in (tl.int32, tl.float32):
    kernel = append.warmup(*arguments[:2], Tensor(64, tl.int32), Tensor(64, kind), 512, grid=(1,))
    report(kernel.asm["ptx"].count("barrier.sync 6,"))
"""
    assert calls(SQUARE + program) == [2, 0]


def test_a_stage_that_a_hook_has_changed_is_compiled_again(calls):
    program = """
def hook(backend=None, stages=None, *rest):
    if stages is None:
        return "marked", "marked"
    stock = stages["llir"]
    stages["llir"] = lambda *given: stock(*given).replace("@square", "@marked")

triton.knobs.runtime.add_stages_inspection_hook = hook
# Triton 3.6 leaves the hook out of the cache's key.
triton.knobs.compilation.always_compile = True
report(square.warmup(*arguments, grid=(1,)).name)
"""
    assert calls(SQUARE + program) == ["marked"]
