"""A load gives what memory held at its line, however late the kernel uses the tile."""

import pytest
import torch
import triton
import triton.language as tl

from .tensors import assert_equal, like, poisoned, random

#: More than any backend keeps in one piece.
LONG = 16384


@triton.jit
def meet(flags_ptr, HOW: tl.constexpr):
    """Returns once every program has called it."""
    programs = tl.num_programs(0)
    tl.debug_barrier()
    if HOW == "flags":
        tl.store(flags_ptr + tl.program_id(0), 1)
        for other in range(programs):
            while tl.load(flags_ptr + other, volatile=True) == 0:
                pass
    else:
        tl.atomic_add(flags_ptr, 1)
        if HOW == "atomics":
            while tl.atomic_add(flags_ptr, 0) < programs:
                pass
        else:
            while tl.load(flags_ptr, volatile=True) < programs:
                pass
    tl.debug_barrier()


def make_flags():
    return torch.zeros(8, dtype=torch.int32)


@pytest.mark.parametrize("how", ["flags", "atomics", "counter"])
@pytest.mark.parametrize("size", [64, LONG])
def test_programs_exchange_rows(size, how):
    @triton.jit
    def kernel(x_ptr, flags_ptr, SIZE: tl.constexpr, HOW: tl.constexpr):
        program, lanes = tl.program_id(0), tl.arange(0, SIZE)
        row = tl.load(x_ptr + (program + 1) % tl.num_programs(0) * SIZE + lanes) * 2
        meet(flags_ptr, HOW)
        tl.store(x_ptr + program * SIZE + lanes, row)

    for programs in 2, 5:
        before = random(programs, size)
        kernel[(programs,)](x := before.clone(), make_flags(), size, how)
        assert_equal(x, 2 * before.roll(-1, 0))


@pytest.mark.parametrize("how", ["flags", "counter"])
def test_programs_exchange_the_operands_of_a_dot(how):
    @triton.jit
    def kernel(x_ptr, flags_ptr, HOW: tl.constexpr):
        square = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        x = tl.load(x_ptr + (1 - tl.program_id(0)) * 1024 + square)
        meet(flags_ptr, HOW)
        tl.store(x_ptr + tl.program_id(0) * 1024 + square, tl.dot(x, tl.trans(x)))

    before = random(2, 32, 32, dtype=torch.int8, low=-3, high=4).half()
    kernel[(2,)](x := before.clone(), make_flags(), how)
    assert_equal(x, (before.float() @ before.float().mT).flip(0))


def test_a_load_is_over_before_a_flag_that_frees_its_memory():
    @triton.jit
    def kernel(x_ptr, flags_ptr, out_ptr, steps):
        lanes = tl.arange(0, 256)
        if tl.program_id(0) == 0:
            x, noise = tl.load(x_ptr + lanes), 1
            tl.debug_barrier()
            tl.store(flags_ptr, 1)
            # This gives the other program time.
            for step in range(steps):
                noise = (noise * noise + step) % 32749
            tl.store(out_ptr + lanes, tl.where(noise >= 0, x, 0))
        else:
            while tl.load(flags_ptr, volatile=True) == 0:
                pass
            tl.store(x_ptr + lanes, 0)

    before = random(256)
    kernel[(2,)](before.clone(), make_flags(), out := like(before), 3_000_000)
    assert_equal(out, before)


def test_a_load_after_a_wait_is_not_the_one_before():
    @triton.jit
    def kernel(x_ptr, flags_ptr, out_ptr):
        lanes = tl.arange(0, 64)
        if tl.program_id(0) == 0:
            old = tl.load(x_ptr + lanes)
            meet(flags_ptr, "flags")
            meet(flags_ptr + 2, "flags")
            tl.store(out_ptr + lanes, tl.load(x_ptr + lanes) - old)
        else:
            meet(flags_ptr, "flags")
            tl.store(x_ptr + lanes, lanes)
            meet(flags_ptr + 2, "flags")

    before = random(64, dtype=torch.int32)
    kernel[(2,)](before.clone(), make_flags(), out := like(before))
    assert_equal(out, torch.arange(64) - before)


@triton.jit
def overwrite(pointers, steps, HOW: tl.constexpr):
    if HOW == "store":
        tl.store(pointers, 0)
    elif HOW == "loop":
        for step in range(steps):
            tl.store(pointers, steps - 1 - step)
    elif HOW == "branch":
        if steps > 1:
            tl.store(pointers, 0)
    else:
        tl.atomic_min(pointers, 0)


@pytest.mark.parametrize("how", ["store", "loop", "branch", "atomic", "scatter", "scalar"])
@pytest.mark.parametrize("distance_is_loaded", [False, True])
def test_an_address_may_lead_into_another_argument(distance_is_loaded, how):
    @triton.jit
    def kernel(a_ptr, b_ptr, out_ptr, distance, steps, SIZE: tl.constexpr, HOW: tl.constexpr):
        if distance.dtype.is_ptr():
            distance = tl.load(distance)
        lanes = tl.arange(0, SIZE)
        x = tl.load(b_ptr + lanes)
        if HOW == "scalar":
            tl.store(a_ptr + distance + SIZE - 1, 0)
        elif HOW == "scatter":
            tl.store(a_ptr + distance + (lanes ^ 16 * steps), 0)
        else:
            overwrite(a_ptr + distance + lanes, steps, HOW)
        tl.store(out_ptr + lanes, x)

    before = random(LONG, dtype=torch.int32, low=1)
    a, b, out = like(before), before.clone(), like(before)
    distance = (b.data_ptr() - a.data_ptr()) // a.itemsize
    kernel[(1,)](
        a, b, out, torch.tensor([distance]) if distance_is_loaded else distance, 2, LONG, how
    )
    assert_equal(out, before)
    assert_equal(b[-1:] if how == "scalar" else b, torch.zeros(1 if how == "scalar" else LONG))


def test_a_dot_reads_through_another_argument():
    @triton.jit
    def kernel(a_ptr, b_ptr, out_ptr):
        square = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        distance = (b_ptr.to(tl.int64) - a_ptr.to(tl.int64)) // 2
        x = tl.load(a_ptr + distance + square)
        tl.store(b_ptr + square, 0)
        tl.store(out_ptr + square, tl.dot(x, x))

    before = random(32, 32, dtype=torch.int8, low=-3, high=4).half()
    kernel[(1,)](like(before), before.clone(), out := poisoned(32, 32))
    assert_equal(out, before.float() @ before.float())
