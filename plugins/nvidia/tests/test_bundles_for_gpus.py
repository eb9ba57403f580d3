"""Bundles, exports and warm-ups, against the test double of the driver."""

import json
import struct
import subprocess
import sys
import textwrap

import pytest

from flagtree import triton_compat
from nvidia_programs import MATMUL, NORMALIZE
from programs import run

ROWS = """
@triton.jit
def rows(pointer, width, shift):
    columns = tl.arange(0, 1024)
    pointers = pointer + tl.program_id(0) * width + columns
    tl.store(pointers, tl.load(pointers, columns < width) + shift, columns < width)

def launch(width, address=8192):
    kernel = rows[(3,)](Tensor(address), width, 2.5)
    kernel = rows[(3,)](Tensor(address), width, 2.5)
    report({"is_wide": "ld.global.v" in kernel.asm.get("ptx", ""), "hash": kernel.hash})

def forbid_compiling():
    triton.knobs.compilation.listener = lambda **facts: 1 / 0
"""
SERVED = {"FLAGTREE_ON_MISS": "error", "TRITON_CACHE_DIR": "/dev/null/cache"}
MULTIPLY = MATMUL.replace('kernel.asm["ptx"]', 'kernel.asm.get("ptx", "")')


@pytest.fixture
def record(calls, libcuda, tmp_path):
    def record(program, *options, **environment):
        """Returns the bundle, and what a run without one gives."""
        plain = calls(program)
        command = "--", sys.executable, tmp_path / "program.py"
        settings = {"TRITON_LIBCUDA_PATH": libcuda} | environment
        run(
            "-m",
            "flagtree",
            "bundle",
            "record",
            tmp_path / "bundle",
            *options,
            *command,
            **settings,
        )
        return tmp_path / "bundle", plain

    return record


def list_kernels(seen):
    return [each for each in seen if isinstance(each, dict) and "hash" in each]


@pytest.mark.parametrize("options", [(), ("--target", "nvidia:sm90")], ids=["present", "absent"])
def test_a_launch_gets_only_a_binary_whose_assumptions_hold(calls, record, options):
    environment = {"FLAGTREE_BACKEND": "cpu"} if options else {}
    grid = "rows[(3,)]", "rows[(0,)]"
    bundle, _ = record(ROWS.replace(*grid) + "launch(1000)", *options, **environment)
    program = f"{ROWS}for given in (1000,), (984,), (1004,), (1,), (1000, 8194): launch(*given)"
    seen = calls(program, "8 4 4", FLAGTREE_BUNDLE=bundle, **SERVED)
    exact, alike, narrower, one, misaligned = (each["hash"] for each in list_kernels(seen))
    assert exact == alike and len({exact, narrower, misaligned}) == 3 and one == narrower
    assert struct.pack("<Qif", 8192, 1, 2.5).hex() in [each.get("arguments") for each in seen]


def test_a_launch_that_fails_a_condition_falls_back(calls, record):
    bundle, plain = record(f"{MULTIPLY}multiply(512)")
    served = calls(f"{MULTIPLY}multiply(512)", FLAGTREE_BUNDLE=bundle, **SERVED)
    assert "box" in plain[0] and served[:-1] == plain[:-1]
    # The driver refuses these tensor maps.
    program = f"{MULTIPLY}multiply(512), report(multiply(512).metadata.launch_plan)"
    *_, launched, _, plan = calls(program, FLAGTREE_BUNDLE=bundle, STRICT_STRIDES=1, **SERVED)
    assert launched["grid"] == [1, 1, 1] and "steps" not in plan


def test_no_launch_compiles_after_a_warm_up(calls):
    program = """
        for width in 1000, 1002:
            rows.warmup(Tensor(8192), width, 2.5, grid=(1,))
        forbid_compiling()
        for width in 1000, 1004, 1002, 1001:
            launch(width)
    """
    kernels = list_kernels(calls(ROWS + textwrap.dedent(program)))
    eight, four, two, one = (each["hash"] for each in kernels)
    assert kernels[0]["is_wide"] and four == two and len({eight, two, one}) == 3


def launch_from_c(bundle, libcuda, folder, call, argument_bytes):
    run("-m", "flagtree", "bundle", "export", bundle, folder, "--name", "own")
    (folder / "main.c").write_text(f'#include "own.h"\nint main(void) {{ return {call} != 0; }}')
    subprocess.run(["cc", "main.c", "-L.", "-lown", "-o", "main"], cwd=folder, check=True)
    environment = {"LD_LIBRARY_PATH": f"{folder}:{libcuda}", "ARGUMENT_BYTES": argument_bytes}
    return json.loads(subprocess.check_output([folder / "main"], env=environment))


def test_a_c_program_launches_an_export(record, libcuda, tmp_path):
    bundle, plain = record(f"{ROWS}launch(1000)")
    call = "own_rows((void *)7, 3, 2, 1, (void *)8192, 1001, 2.5f)"
    launched = launch_from_c(bundle, libcuda, tmp_path, call, "8 4 4 8 8")
    arguments = struct.pack("<QifQQ", 8192, 1001, 2.5, 0, 0).hex()
    expected = {"grid": [3, 2, 1], "threads": plain[0]["threads"], "stream": 7}
    assert launched == expected | {"device": 0, "arguments": arguments}


@pytest.mark.skipif(triton_compat.release() < (3, 6), reason="`clusters` needs Triton 3.6")
def test_python_and_c_give_a_long_row_its_cluster(record, libcuda, tmp_path):
    bundle, (plain,) = record(f"{NORMALIZE}normalize[(200, 2)](Tensor(8192), num_warps=32)")
    call = "own_normalize(0, 200, 2, 1, (void *)8192)"
    for launched in (plain, launch_from_c(bundle, libcuda, tmp_path, call, "8 8 8")):
        assert (launched["grid"], launched["cluster"], launched["threads"]) == (
            [1600, 2, 1],
            8,
            128,
        )
        assert "dependent" not in launched
