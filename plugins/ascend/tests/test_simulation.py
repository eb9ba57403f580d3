"""What the simulation says when a launch goes wrong."""

import os
import signal
import threading

import pytest
import torch
import triton
import triton.language as tl

import flagtree
from flagtree import simulation

pytestmark = [
    pytest.mark.usefixtures("npu"),
    pytest.mark.skipif(not simulation.is_requested(), reason="a device reports faults itself"),
]


@pytest.mark.parametrize(
    "grid, culprit", [((2,), (1, 0, 0)), ((70,), (67, 0, 0)), ((3, 5, 7), (2, 3, 4))], ids=str
)
def test_an_illegal_access_names_its_program(grid, culprit):
    @triton.jit(do_not_specialize=["x", "y", "z"])
    def kernel(x_ptr, x, y, z):
        is_culprit = (tl.program_id(0) == x) & (tl.program_id(1) == y) & (tl.program_id(2) == z)
        tl.store(x_ptr + (is_culprit.to(tl.int64) << 50) + tl.arange(0, 32), 1.0)

    with pytest.raises(flagtree.LaunchError, match="illegal memory access") as error:
        kernel[grid](torch.zeros(32), *culprit)
    assert str(error.value).endswith(f"(kernel kernel, program {culprit})")


def test_ctrl_c_ends_a_program_that_waits(request):
    # A job that a shell runs in the background ignores it.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    @triton.jit
    def kernel(flag_ptr):
        while tl.load(flag_ptr, volatile=True) == 0:
            pass

    kernel[(3,)](torch.ones(1))
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        kernel[(3,)](torch.zeros(1))
