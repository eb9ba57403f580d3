"""Mistakes raise a clear error and leave the process usable. Also printing."""

import ctypes
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import triton
import triton.language as tl

import flagtree

from .tensors import assert_equal, like, poisoned, random


@triton.jit
def scale(x_ptr, out_ptr, factor: tl.float32):
    lanes = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(out_ptr + lanes, tl.load(x_ptr + lanes) * factor)


def check_usable():
    x = random(4096).to(flagtree.device().torch)
    scale[(128,)](x, out := like(x).to(x.device), 3.0)
    assert_equal(out, x * 3)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(i for i, line in enumerate(lines) if text in line)


@pytest.mark.parametrize(
    "grid, message",
    [
        ((-1,), r"grid\[0\]"),
        ((1, 2**31), r"grid\[1\]"),
        ((2**70,), r"grid\[0\]"),
        ((1.5,), "integer"),
    ],
    ids=["negative", "oversized", "huge", "fractional"],
)
def test_a_wrong_grid(grid, message):
    with pytest.raises((ValueError, TypeError), match=message):
        scale[grid](random(32), poisoned(32), 2.0)
    check_usable()


@pytest.mark.parametrize("grid", [(0,), (4, 0), (1, 1, 0)], ids=str)
def test_an_empty_grid_does_nothing(grid):
    scale[grid](random(128), out := poisoned(128), 2.0)
    assert out.isnan().all()


def test_wrong_arguments():
    x = random(32)
    with pytest.raises(TypeError, match="'factor'"):
        scale[(1,)](x, x, "two")
    with pytest.raises(TypeError, match="'x_ptr' must be a tensor"):
        scale[(1,)](x, x, 2.0)[(1, 1, 1)]("x", x, 2.0)
    with pytest.raises(KeyError, match="num_wraps"):
        scale[(1,)](x, x, 2.0, num_wraps=4)
    check_usable()


def test_a_tensor_on_another_device():
    x = random(32)
    with pytest.raises(ValueError, match="'out_ptr' cannot be accessed"):
        scale[(1,)](x, x.to("meta" if x.is_cpu else "cpu"), 2.0)
    check_usable()


def test_options_of_other_chips_are_accepted():
    x = random(32)
    options = {"num_warps": 2, "maxnreg": 128, "waves_per_eu": 1, "multibuffer": False}
    scale[(1,)](x, out := like(x), 2.0, launch_cooperative_grid=True, **options)
    assert_equal(out, x * 2)


def test_launching_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: check_usable(), range(64))) == [None] * 64


def test_assembly_for_another_chip_is_refused_with_its_line():
    @triton.jit
    def kernel(x_ptr):
        x = tl.load(x_ptr + tl.arange(0, 32))
        y = tl.inline_asm_elementwise("neg.f32 $0, $1;", "=r,r", [x], tl.float32, True, 1)
        tl.store(x_ptr + tl.arange(0, 32), y)

    with pytest.raises(
        flagtree.CompileError, match=f"test_faults.py:{line_of(kernel, 'neg.f32')}: "
    ):
        kernel[(1,)](random(32))


@triton.jit(debug=True)
def look_up(table_ptr, index_ptr, out_ptr):
    lanes = tl.arange(0, 32)
    index = tl.load(index_ptr + lanes)
    tl.device_assert(index < 32, "index out of range")
    tl.store(out_ptr + lanes, tl.load(table_ptr + index))


def fail_an_assertion():
    with flagtree.device().torch:
        look_up[(4,)](random(32), torch.arange(32) << 40, poisoned(32))
        flagtree.device().synchronize()


def test_an_assertion_that_holds():
    table, index = random(32), torch.randperm(32)
    look_up[(1,)](table, index, out := like(table))
    assert_equal(out, table[index])


def test_a_failed_assertion_names_its_message_and_line():
    look_up.warmup(random(32), torch.arange(32), poisoned(32), grid=(4,))
    # In a process of its own, as a GPU's context does not survive it.
    program = f"import {__name__} as faults; faults.fail_an_assertion()"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" in result.stderr
    assert f"test_faults.py:{line_of(look_up, 'device_assert')}" in result.stderr
    assert "index out of range" in result.stderr


def test_device_print(capfd):
    @triton.jit
    def kernel(x_ptr):
        tl.device_print("id", tl.program_id(0) - 1)
        tl.device_print("x", tl.load(x_ptr + tl.arange(0, 32)))
        tl.device_print("bits", tl.arange(0, 32)[None, :] + 240, hex=True)

    x = random(32, dtype=torch.float16)
    kernel[(2,)](x, num_warps=1)
    flagtree.device().synchronize()
    ctypes.CDLL(None).fflush(None)
    lines = set(capfd.readouterr().out.splitlines())
    for program in range(2):
        start = f"pid ({program}, 0, 0) idx"
        assert f"{start} () id: {program - 1}" in lines
        assert {f"{start} ({i:2}) x: {x[i].item():f}" for i in range(32)} <= lines
        assert f"{start} (0, 15) bits: 0x000000ff" in lines


def test_prints_beside_an_assertion(capfd):
    @triton.jit(debug=True)
    def kernel(x_ptr):
        x = tl.load(x_ptr)
        tl.device_print("first", x)
        tl.device_print("second", x + 1)
        tl.device_assert(x > 0, "positive")

    kernel[(1,)](torch.full((1,), 2.0, device=flagtree.device().torch), num_warps=1)
    flagtree.device().synchronize()
    ctypes.CDLL(None).fflush(None)
    output = capfd.readouterr().out
    assert "first: 2.000000" in output and "second: 3.000000" in output
