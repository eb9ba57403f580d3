"""The host model's arithmetic, its lockstep, and what it refuses."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from host_model import CXX, MODEL, Ddr, ToolError, compile_kernel, launch, poisoned, run, runner

SEMANTICS = Path(__file__).parent / "kernels/semantics.rc"
FAULTS = Path(__file__).parent / "kernels/faults.rc"


def expected_faults():
    for number, line in enumerate(FAULTS.read_text().splitlines(), 1):
        if kernel := re.match(r"KERNEL\((\w+)\)", line):
            name = kernel[1]
        elif comment := re.match(r" +// (.*)", line):
            yield pytest.param(name, number + 1, comment[1], id=name)


@pytest.mark.parametrize(("name", "line", "message"), list(expected_faults()))
def test_fault_names_its_line(name, line, message):
    pattern = rf"exit code 7\n.*faults.rc:{line}: .*{re.escape(message)}"
    with pytest.raises(ToolError, match=pattern):
        launch(FAULTS, name, poisoned(256), Ddr(poisoned(256)), grid=[2])


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("add", np.add),
        ("sub", np.subtract),
        ("mul", np.multiply),
        ("div", np.divide),
        ("max", np.maximum),
        ("min", np.minimum),
    ],
)
def test_every_half_rounds_as_in_numpy(name, operation):
    x = np.tile(np.arange(1 << 16, dtype=np.uint16), 8).view(np.float16)
    y, out = np.random.default_rng(0).permutation(x), np.ones_like(x)
    launch(SEMANTICS, f"{name}_all", out, x, y, grid=[x.size // 256])
    with np.errstate(all="ignore"):
        assert_array_equal(out, operation(x, y))


def test_threads_run_in_lockstep():
    rows = np.arange(256, dtype=np.float16).reshape(16, 16)
    expected = np.roll(rows, -3, 0)
    launch(SEMANTICS, "rotate_rows", rows)
    assert_array_equal(rows, expected)


def test_threads_join_after_loops_of_different_lengths():
    out = poisoned(16, 16)
    launch(SEMANTICS, "count_and_transpose", out)
    assert_array_equal(out, np.tile(np.arange(16), (16, 1)))


def test_what_is_undefined_is_nan():
    x, out = np.arange(1, 17, dtype=np.float16), np.zeros((5, 16), np.float16)
    launch(SEMANTICS, "undefined_values", out, x)
    live, nans = np.arange(16) < 4, poisoned(16)
    assert_array_equal(out, [nans, np.where(live, x, nans), x + live, x * live, nans])


def test_vector_memory_holds_400_vectors():
    out = poisoned(256)
    launch(SEMANTICS, "all_vector_memory", out)
    assert_array_equal(out, 7)
    with pytest.raises(ToolError, match="more than the 400 vectors"):
        launch(FAULTS, "too_many_vectors", out)


def test_the_scratchpad_is_bounded(tmp_path):
    source, program = Path(__file__).parent / "support/allocate.cpp", tmp_path / "allocate"
    library = runner().parents[1] / "lib/librhino_launch.so"
    options = ["-std=c++17", "-I", MODEL / "include", f"-Wl,-rpath,{library.parent}"]
    run(CXX, *options, source, library, "-o", program)
    run(program, 2**22, 2**22 - 1024)
    with pytest.raises(ToolError, match="the scratchpad is full"):
        run(program, 2**22, 2**22 - 768)


def test_blocks_share_memory_only_on_one_warp(monkeypatch):
    x = np.zeros(256, np.float16)
    with pytest.raises(ToolError, match="loads what another block stored"):
        launch(SEMANTICS, "increment", x, grid=[2, 3, 4])
    monkeypatch.setenv("LK_WARP_NUM", "1")
    launch(SEMANTICS, "increment", x, grid=[2, 3, 4])
    assert_array_equal(x, 24)


@pytest.mark.parametrize(
    ("name", "message"), [("odd_slot", "at an odd slot"), ("float_parameter", "a parameter is")]
)
def test_unknown_parameter_layouts_do_not_compile(name, message):
    with pytest.raises(ToolError, match=message):
        compile_kernel(SEMANTICS, name)
