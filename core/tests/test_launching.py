"""What core adds to Triton's launch, and the SDK's dispatcher that stands in for it."""

import inspect
import re

import pytest
from triton import knobs
from triton.runtime import jit

from flagtree import triton_compat
from flagtree.triton_compat import launching
from programs import ADD_KERNEL, run_source

#: Prints whether the third of three equal launches goes through Triton's `run`.
TRACE = """
import sys

def trace():
    calls = []
    check_add(), check_add()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    check_add()
    sys.setprofile(None)
    print(triton.JITFunction.run.__code__ in calls)
"""

TWO_DEVICES = """
import threading
from concurrent.futures import ThreadPoolExecutor
from flagtree.triton_compat import launching
from flagtree_cpu.compiler import CpuBackend

def compile_for_launch(compile_kernel, device, *values, **named):
    kernel = compile_kernel(*values, **named)
    kernel.made_for = device
    return kernel

def warm_up(device, block):
    triton.runtime.driver.active.get_current_device = lambda: device
    return add_one.warmup(torch.float32, 7, BLOCK=block, grid=(1,))

def compile_later(*launches):
    submitted = threading.Event()
    with ThreadPoolExecutor(1) as thread, triton.AsyncCompileMode(thread):
        thread.submit(submitted.wait)
        try:
            futures = [warm_up(*each) for each in launches]
        finally:
            submitted.set()
    return [future.result() for future in futures]
"""


def test_each_asynchronous_compilation_has_its_own_device(tmp_path):
    program = """
    launching.extend()
    CpuBackend.compile_for_launch = staticmethod(compile_for_launch)
    kernels = compile_later((0, 16), (1, 32), (0, 64), (2, 128))
    assert [each.made_for for each in kernels] == [0, 1, 0, 2]
    assert all(each.src.fn is add_one for each in kernels)
    """
    run_source(tmp_path, ADD_KERNEL, TWO_DEVICES, program, FLAGTREE_BACKEND="cpu")


def test_two_devices_never_share_an_asynchronous_kernel(tmp_path):
    program = """
    first, second, again = compile_later((0, 16), (1, 16), (0, 16))
    assert first is again and first is not second
    assert warm_up(0, 16) is first and warm_up(1, 16) is second
    """
    run_source(tmp_path, ADD_KERNEL, TWO_DEVICES, program, FLAGTREE_BACKEND="cpu")


def test_the_dispatcher_watches_every_knob_that_tritons_launch_reads():
    source = inspect.getsource(inspect.unwrap(jit.JITFunction.run))
    read = re.findall(r"knobs\.(\w+)\.(\w+)", source)
    path = launching.LaunchPath(object)
    assert read
    for group, name in read:
        assert (getattr(knobs, group), name) in (*path.switches, *path.hooks), name


@pytest.mark.skipif(triton_compat.release() < (3, 9), reason="new in Triton 3.9")
def test_a_knob_that_is_set_later_leaves_launches_to_triton(tmp_path):
    program = "trace(); triton.knobs.compilation.fpsan_homomorphic_casts = True; trace()"
    output = run_source(tmp_path, ADD_KERNEL, TRACE, program, FLAGTREE_BACKEND="cpu")
    assert output.split() == ["False", "True"]


def test_a_release_that_only_core_knows_takes_tritons_own_path(tmp_path):
    newer_core = """
    from flagtree.triton_compat import launching
    launching.release = lambda: (3, 10)
    # The plugin's own statement counts, not what core assumes of older plugins.
    launching.LaunchPath.releases = (3, 5), (3, 10)
    trace()
    """
    output = run_source(tmp_path, ADD_KERNEL, TRACE, newer_core, FLAGTREE_BACKEND="cpu")
    assert output.split() == ["True"]
