"""Programs that wait for each other. A fault here hangs, so each test has its own process."""

import pytest

from programs import run_source

PRELUDE = """
import signal, pytest, torch, triton, triton.language as tl, flagtree
signal.alarm(120)
torch.manual_seed(0)

@triton.jit
def meet(count_ptr, meeting):
    tl.atomic_add(count_ptr, 1)
    while tl.load(count_ptr, volatile=True) < meeting * tl.num_programs(0):
        pass
"""


@pytest.fixture
def check(tmp_path):
    return lambda program, threads=2: run_source(
        tmp_path, PRELUDE, program, FLAGTREE_BACKEND="cpu", OMP_NUM_THREADS=threads
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_more_programs_than_threads(check, threads):
    program = """
    @triton.jit
    def rotate(x_ptr, count_ptr, steps):
        program, lanes = tl.program_id(0), tl.arange(0, 64)
        for step in range(steps):
            row = tl.load(x_ptr + (program + 1) % tl.num_programs(0) * 64 + lanes)
            meet(count_ptr, 2 * step + 1)
            tl.store(x_ptr + program * 64 + lanes, row)
            meet(count_ptr, 2 * step + 2)

    @triton.jit
    def stream_sum(x_ptr, parts_ptr, ready_ptr, out_ptr, group):
        program, lanes = tl.program_id(0), tl.arange(0, 64)
        total = tl.sum(tl.load(x_ptr + program * 64 + lanes))
        if program % group:
            tl.store(parts_ptr + program, total)
            tl.atomic_xchg(ready_ptr + program, 1)
        else:
            for other in range(program + 1, program + group):
                while tl.atomic_cas(ready_ptr + other, 1, 1) != 1:
                    pass
                total += tl.load(parts_ptr + other)
            tl.store(out_ptr + program // group, total)

    for programs in 1, 3, 132, 1000:
        x = torch.randn(programs, 64)
        expected = x.roll(-5, 0)
        rotate[(programs,)](x, torch.zeros(1, dtype=torch.int32), 5)
        assert torch.equal(x, expected)

    for groups, group in (1, 20000), (100, 3), (2000, 7):
        programs = groups * group
        x = torch.randint(-99, 99, (programs, 64)).float()
        parts, out = torch.full((programs,), torch.nan), torch.full((groups,), torch.nan)
        stream_sum[(programs,)](x, parts, torch.zeros(programs, dtype=torch.int32), out, group)
        assert torch.equal(out, x.view(groups, -1).sum(1))
    """
    check(program, threads)


def test_a_failure_ends_the_programs_that_wait(check):
    check("""
    @triton.jit(debug=True)
    def kernel(count_ptr):
        tl.device_assert(tl.program_id(0) != 40, "never arrives")
        meet(count_ptr, 1)

    with pytest.raises(flagtree.LaunchError, match="never arrives"):
        kernel[(50,)](torch.zeros(1, dtype=torch.int32))
    """)


def test_a_barrier_of_too_many_programs_is_refused(check):
    check("""
    with pytest.raises(flagtree.LaunchError, match="wait for others.*kernel meet"):
        meet[(5000,)](torch.zeros(1, dtype=torch.int32), 1)
    meet[(5,)](count := torch.zeros(1, dtype=torch.int32), 1)
    assert count == 5
    """)
