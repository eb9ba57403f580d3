"""What debuggers, profilers and errors show of a kernel."""

import pickle
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import flagtree
from programs import ADD_KERNEL, run_source

UNMAPPED = 4096


@triton.jit
def fetch(x_ptr, offsets):
    return tl.load(x_ptr + offsets)  # the load


@triton.jit
def spread_copy(x_ptr, out_ptr, x_stride, out_stride, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = fetch(x_ptr.to(tl.int64).to(tl.pointer_type(tl.float32)), i * x_stride)
    out_ptr = out_ptr.to(tl.int64).to(tl.pointer_type(tl.float32))
    tl.store(out_ptr + i * out_stride, 2 * x)  # the store


def find_line(comment):
    lines = Path(__file__).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


@pytest.mark.parametrize("block", [1, 16, 4096])
@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("side", ["load", "store"])
def test_a_fault_names_its_line(side, stride, block):
    tensor = torch.zeros(block * stride)
    pointers = (UNMAPPED, tensor) if side == "load" else (tensor, UNMAPPED)
    place = re.escape(f"{__file__}:{find_line(f'the {side}')}: illegal memory access")
    with pytest.raises(flagtree.LaunchError, match=f"^{place}"):
        spread_copy[(1,)](*pointers, stride, stride, block)


def copy():
    x, out = torch.randn(64), torch.full((64,), torch.nan)
    kernel = spread_copy[(1,)](x, out, 1, 1, 64)
    assert torch.equal(out, 2 * x)
    return kernel


def test_the_assembly_has_names_and_lines():
    stages = copy().asm
    assert pickle.loads(pickle.dumps(stages))["llir"] == stages["llir"]
    assert "asm" in stages and "spread_copy.triton:" in dict(stages)["asm"]
    assert re.search(rf"\.loc\s+\d+ {find_line('the store')} ", stages["asm"])


def test_torchs_profiler_has_a_row_for_each_kernel():
    copy()
    with torch.profiler.profile() as profile:
        for _ in range(3):
            copy()
    assert {row.key: row.count for row in profile.key_averages()}["spread_copy"] == 3


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Triton's key does not cover a kernel's file, and other tests have the same kernel."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_stops_in_a_kernel(tmp_path, own_cache):
    (program := tmp_path / "program.py").write_text(f"{ADD_KERNEL}\ncheck_add()")
    steps = "set breakpoint pending on", "break program.py:8", "run", "backtrace 1"
    options = [word for step in steps for word in ("-ex", step)]
    command = ["gdb", "-batch", "-nx", *options, "--args"]
    shown = subprocess.run([*command, sys.executable, program], capture_output=True, text=True)
    assert re.search(r"#0 .*add_one \(\) at .*program\.py:8", shown.stdout), shown


def test_perf_gets_names_and_lines(tmp_path, own_cache):
    """perf itself needs counters that a container may lack, so this reads the files for it."""
    settings = {"PERF_BUILDID_DIR": tmp_path, "JITDUMPDIR": tmp_path}
    process = run_source(
        tmp_path, ADD_KERNEL, "import os; check_add(); print(os.getpid())", **settings
    )
    names = Path(f"/tmp/perf-{process.strip()}.map")
    assert re.search(r"^[0-9a-f]+ [0-9a-f]+ add_one\.triton$", names.read_text(), re.MULTILINE)
    names.unlink()
    (dump,) = (each.read_bytes() for each in tmp_path.rglob("jit-*.dump"))
    line_and_file = struct.pack("ii", 8, 0) + bytes(tmp_path / "program.py")
    assert b"add_one.triton" in dump and line_and_file in dump
