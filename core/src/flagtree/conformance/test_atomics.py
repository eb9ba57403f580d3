"""Atomics under contention, their results, and locks built from them."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import assert_equal, like, name, poisoned, random

REFERENCES = {
    "add": torch.add, "max": torch.maximum, "min": torch.minimum, "xchg": lambda old, new: new,
    "and": torch.bitwise_and, "or": torch.bitwise_or, "xor": torch.bitwise_xor,
}  # fmt: skip


@pytest.mark.parametrize(
    "dtype", [torch.int32, torch.int64, torch.float32, torch.float64], ids=name
)
def test_updates_return_the_old_value(dtype):
    @triton.jit
    def kernel(x_ptr, y_ptr, old_ptr, NAME: tl.constexpr):
        lanes = tl.arange(0, 32)
        old = getattr(tl, NAME)(x_ptr + lanes, tl.load(y_ptr + lanes), mask=lanes < 27)
        tl.store(old_ptr + lanes, old, lanes < 27)

    for kind in list(REFERENCES)[: 4 if dtype.is_floating_point else None]:
        before, y = random(32, dtype=dtype), random(32, dtype=dtype)
        kernel[(1,)](x := before.clone(), y, old := like(y), f"atomic_{kind}")
        assert_equal(x, torch.cat([REFERENCES[kind](before, y)[:27], before[27:]]))
        assert_equal(old[:27], before[:27])


@pytest.mark.parametrize("ordering", ["relaxed", "acquire", "release", "acq_rel"])
@pytest.mark.parametrize(
    "dtype", [torch.int32, torch.float16, torch.bfloat16, torch.float32], ids=name
)
def test_contended_additions(dtype, ordering):
    @triton.jit
    def kernel(index_ptr, out_ptr, ORDERING: tl.constexpr):
        index = tl.load(index_ptr + tl.program_id(0) * 16 + tl.arange(0, 16))
        tl.atomic_add(out_ptr + index, 1, sem=ORDERING)

    index = torch.randint(64, (512 * 16,))
    kernel[(512,)](index, out := torch.zeros(64, dtype=dtype), ordering)
    assert_equal(out, index.bincount(minlength=64))


def test_compare_and_swap():
    @triton.jit
    def kernel(x_ptr, old_ptr):
        lanes = tl.arange(0, 32)
        tl.store(old_ptr + lanes, tl.atomic_cas(x_ptr + lanes, lanes % 2, lanes + 100))

    before, lanes = random(32, dtype=torch.int32, low=0, high=2), torch.arange(32)
    kernel[(1,)](x := before.clone(), old := like(before))
    assert_equal(old, before)
    assert_equal(x, torch.where(before == lanes % 2, lanes + 100, before))


def test_a_spin_lock():
    @triton.jit
    def kernel(lock_ptr, total_ptr):
        pointers = total_ptr + tl.arange(0, 128)
        while tl.atomic_cas(lock_ptr, 0, 1) == 1:
            pass
        tl.store(pointers, tl.load(pointers) + tl.program_id(0))
        tl.debug_barrier()
        tl.atomic_xchg(lock_ptr, 0)

    kernel[(2000,)](torch.zeros(1, dtype=torch.int32), total := torch.zeros(128, dtype=torch.int32))
    assert_equal(total, torch.full((128,), sum(range(2000))))


def test_waiting_for_an_earlier_program():
    @triton.jit
    def kernel(sums_ptr):
        program = tl.program_id(0)
        previous = tl.load(sums_ptr + program, volatile=True)
        while previous == 0:
            previous = tl.load(sums_ptr + program, volatile=True)
        tl.atomic_xchg(sums_ptr + program + 1, previous + 1)

    sums = torch.tensor([1] + [0] * 64, dtype=torch.int32)
    kernel[(64,)](sums)
    assert_equal(sums, torch.arange(1, 66))


@pytest.mark.skipif(not hasattr(tl, "atomic_poll"), reason="new in Triton 3.9")
def test_atomic_load_store_and_poll():
    @triton.jit
    def kernel(flags_ptr, out_ptr):
        lanes = tl.arange(0, 4)
        if tl.program_id(0) == 0:
            tl.atomic_store(flags_ptr + lanes, lanes + 5)
        else:
            tl.store(out_ptr + lanes, tl.atomic_poll(flags_ptr + lanes, lanes + 5))
            tl.store(out_ptr + 4 + lanes, tl.atomic_poll(flags_ptr + lanes, 6, timeout_ns=1000))
            tl.store(out_ptr + 8 + lanes, tl.atomic_load(flags_ptr + lanes))

    kernel[(2,)](torch.zeros(4, dtype=torch.int32), out := poisoned(3, 4, dtype=torch.int32))
    assert out.tolist() == [[1, 1, 1, 1], [0, 1, 0, 0], [5, 6, 7, 8]]
