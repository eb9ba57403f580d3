"""Signals reach Python during a launch. A fault here hangs, so each test has its own process."""

import pytest

from programs import run_source

PRELUDE = """
import os, signal, threading, pytest, torch, triton, triton.language as tl
signal.alarm(100)
# A job that a shell runs in the background ignores it.
signal.signal(signal.SIGINT, signal.default_int_handler)

@triton.jit
def waits(x_ptr, who):
    if (who < 0) | (tl.program_id(0) == who):
        while tl.load(x_ptr, volatile=True) == 0:
            pass

@triton.jit
def counts(x_ptr, who):
    if (who < 0) | (tl.program_id(0) == who):
        for step in range(1 << 60):
            tl.store(x_ptr + 1, step.to(tl.int32))

@triton.jit
def nests(x_ptr, who):
    lanes = tl.arange(0, 1024)
    while tl.load(x_ptr) == 0:
        for step in range(who + 2):
            tl.store(x_ptr + 1024 + lanes, tl.load(x_ptr + 1024 + lanes) * 3 + step)

@triton.jit
def ends(x_ptr, who):
    tl.store(x_ptr + 1, 7)

def launch(kernel, grid, who):
    x = torch.zeros(2048, dtype=torch.int32)
    kernel.warmup(x, who, grid=grid)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    kernel[grid](x, who)
"""


@pytest.fixture
def check(tmp_path):
    return lambda program, threads=2: run_source(
        tmp_path, PRELUDE, program, OMP_NUM_THREADS=threads, FLAGTREE_BACKEND="cpu"
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_any_launch(check, threads):
    program = """
    for case in [
        (waits, (1,), -1), (waits, (300,), -1), (waits, (2,), 0), (waits, (8,), 7),
        (counts, (4,), -1), (counts, (2,), 0), (counts, (64,), 63),
        (nests, (2,), -2), (nests, (2,), 3), (ends, (2**31 - 1, 2**20), 0),
    ]:
        with pytest.raises(KeyboardInterrupt):
            launch(*case)
        ends[(3,)](x := torch.zeros(2, dtype=torch.int32), 0)
        assert x.tolist() == [0, 7]
    """
    check(program, threads)


def test_a_handler_may_launch_kernels_and_let_the_first_go_on(check):
    check("""
    @triton.jit
    def keeps(x_ptr, out_ptr, flag_ptr, SIZE: tl.constexpr):
        x = tl.load(x_ptr + tl.arange(0, SIZE))
        while tl.load(flag_ptr, volatile=True) == 0:
            pass
        tl.store(out_ptr + tl.arange(0, SIZE), x)

    def handler(*_):
        keeps[(1,)](other, other_out, torch.ones(1), 65536)
        flag.fill_(1)

    x, other, flag = torch.randn(1024), torch.randn(65536), torch.zeros(1)
    out, other_out = torch.full_like(x, torch.nan), torch.full_like(other, torch.nan)
    keeps.warmup(x, out, flag, 1024, grid=(1,))
    signal.signal(signal.SIGINT, handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    keeps[(1,)](x, out, flag, 1024)
    assert torch.equal(out, x) and torch.equal(other_out, other)
    """)
