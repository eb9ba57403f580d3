"""Triton's variables dump the IR before each pass, and each pass runs alone on its dump."""

import re
import subprocess

import pytest

from programs import ROOT, run

PROGRAM = """
import sys, triton, triton.language as tl, flagtree

@triton.jit
def square(x_ptr, n):
    i = tl.program_id(0) * 16384 + tl.arange(0, 16384)
    x = tl.load(x_ptr + i, i < n)
    tl.store(x_ptr + i, x * x, i < n)

@triton.jit
def other(x_ptr, n):
    tl.store(x_ptr + n, 1.0)

for kernel in square, other:
    source = triton.compiler.ASTSource(kernel, {"x_ptr": "*fp16", "n": "i32"})
    triton.compile(source, target=flagtree.target(sys.argv[1]))
"""
HEADING = re.compile(r"^// -----// IR Dump Before .*?\(([\w-]+)\).*\n", re.M)


@pytest.fixture
def compile_with(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    return lambda target, **variables: run(
        program, target, TRITON_CACHE_DIR=str(tmp_path / "cache"), **variables
    )


@pytest.mark.parametrize(
    "backend, emit", [("cpu", "emit-loops"), ("ascend", "emit-linalg"), ("rpu", "emit-layer0")]
)
def test_each_pass_runs_alone_on_its_dump(backend, emit, compile_with, tmp_path):
    compile_with(backend, MLIR_ENABLE_DUMP="square", MLIR_DUMP_PATH=str(tmp_path / "dump"))
    text = (tmp_path / "dump.flagtree").read_text()
    _, *parts = HEADING.split(text)
    dumps = dict(zip(parts[::2], parts[1::2], strict=True))
    assert "@other" not in text
    assert {f"flagtree-{backend}-plan-tiles", f"flagtree-{backend}-{emit}"} <= set(dumps)
    for name in (name for name in dumps if name.startswith("flagtree-")):
        command = [ROOT / "build" / backend / "flagtree-opt", f"-{name}"]
        alone = subprocess.run(command, input=dumps[name], text=True, capture_output=True)
        assert alone.returncode == 0 and "module" in alone.stdout, (name, alone.stderr)


def test_all_kernels_are_dumped_to_stderr(compile_with):
    output = compile_with("cpu", MLIR_ENABLE_DUMP="1")
    assert output.count("(flagtree-cpu-emit-loops)") == 2
