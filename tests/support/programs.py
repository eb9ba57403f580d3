"""Runs Python programs as a user would: each in a process of its own."""

import os
import runpy
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))

# pytest evaluates the text when a marked test runs. Sessions that test wheels have no torch.
needs_gpu = pytest.mark.skipif(
    "not __import__('torch').cuda.is_available()", reason="there is no NVIDIA GPU"
)

ADD_KERNEL = """
import torch, triton, triton.language as tl

@triton.jit
def add_one(x_ptr, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < size)
    tl.store(x_ptr + offsets, x + 1, mask=offsets < size)

def check_add(device="cpu"):
    x = torch.randn(1001, device=device)
    expected = x + 1
    kernel = add_one[(16,)](x, 1001, BLOCK=64)
    assert torch.equal(x, expected)
    return kernel
"""


WITHOUT_TORCH = """
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find_spec(name, *rest)
"""


def load_example(name):
    return runpy.run_path(next(str(path) for path in EXAMPLES if path.stem == name))


def run(*arguments, status=0, python=sys.executable, **environment):
    """Returns what the program printed, to both streams."""
    inherited = {k: v for k, v in os.environ.items() if k != "FLAGTREE_BACKEND"}
    if "PYTHONPATH" in environment and "PYTHONPATH" in inherited:
        environment["PYTHONPATH"] = f"{environment['PYTHONPATH']}:{inherited['PYTHONPATH']}"
    finished = subprocess.run(
        [python, *map(str, arguments)],
        env=inherited | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip
    assert finished.returncode == status, finished.stdout
    return finished.stdout


def run_source(folder, *parts, **options):
    """Triton reads a kernel's source from its file, so the program must have one."""
    program = folder / "program.py"
    program.write_text("\n".join(map(textwrap.dedent, parts)))
    return run(program, **options)


def make_environment(folder):
    """One with stock Triton and torch, as a user has it. Returns its Python."""
    venv.create(folder, with_pip=True)
    python = folder / "bin/python"
    run("-m", "pip", "install", "numpy", "torch==2.13.0", "triton", python=python)
    return python
