"""A matmul that is recorded at one size, and then runs at others from Python and from C."""

import subprocess
import sys
from pathlib import Path

import pytest
import triton

from programs import needs_gpu, run

pytestmark = needs_gpu

PROGRAM = """
import sys, torch, triton, triton.language as tl

@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, M, N, K, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, 64):
        k = start + tl.arange(0, 64)
        a = tl.load(a_ptr + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        b = tl.load(b_ptr + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), 0)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * N + columns, total, (rows < M) & (columns < N))

for size in map(int, sys.argv[1:]):
    a, b = torch.randn(2, size, size, dtype=torch.float16, device="cuda")
    c = torch.full((size, size), torch.nan, device="cuda")
    matmul[(triton.cdiv(size, 128),) * 2](a, b, c, size, size, size, 128)
    torch.testing.assert_close(c, a.float() @ b.float(), atol=1e-2, rtol=1e-3)
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    (program := folder / "program.py").write_text(PROGRAM)
    run("-m", "flagtree", "bundle", "record", folder / "first", "--", sys.executable, program, 256)
    return program, (folder / "first").rename(folder / "moved")


def test_other_sizes_are_served(recorded):
    program, bundle = recorded
    served = {"FLAGTREE_ON_MISS": "error", "TRITON_CACHE_DIR": "/dev/null/cache"}
    run(program, 256, 1, 7, 100, 1000, 1023, 2048, FLAGTREE_BUNDLE=bundle, **served)


def test_a_c_program_runs_the_export(recorded, tmp_path):
    run("-m", "flagtree", "bundle", "export", recorded[1], tmp_path)
    headers = Path(triton.__file__).parent / "backends/nvidia/include"
    source = Path(__file__).parent / "support/exported_linear.c"
    libraries = [f"-L{each}" for each in triton.backends.nvidia.driver.libcuda_dirs()]
    libraries += ["-L.", "-Wl,-rpath,$ORIGIN", "-lkernels", "-l:libcuda.so.1"]
    command = ["cc", "-Wall", "-Werror", "-I.", f"-I{headers}", source, *libraries, "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "main"], check=True)
