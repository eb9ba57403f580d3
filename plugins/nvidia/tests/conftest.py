"""Where tests run: on a GPU, or as programs against a test double of the CUDA driver."""

import json
import subprocess
from pathlib import Path

import pytest
import torch
import triton

import flagtree
from programs import WITHOUT_TORCH, run_source

PRELUDE = """
import json
import triton, triton.language as tl, flagtree
from triton.tools.tensor_descriptor import TensorDescriptor

class Tensor:
    def __init__(self, address, dtype=tl.float16):
        self.address, self.dtype = address, dtype
    def data_ptr(self):
        return self.address

def report(value):
    print(json.dumps(value), flush=True)

def attempt(launch):
    try:
        launch()
    except Exception as error:
        report(f"{type(error).__name__}: {error}")

@triton.jit
def fill(pointer, value):
    tl.store(pointer + tl.arange(0, 128), value)

@triton.jit
def copy(descriptor, pointer):
    tl.store(pointer, tl.sum(descriptor.load([0, 0])))

driver = triton.runtime.driver.active
"""


@pytest.fixture
def on_nvidia():
    with flagtree.use("nvidia"), torch.device("cuda"):
        yield


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libcuda")
    headers = Path(triton.__file__).parent / "backends/nvidia/include"
    source = Path(__file__).parent / "support/fake_libcuda.c"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", f"-I{headers}", source, "-o", folder / "libcuda.so.1"],
        check=True,
    )
    return folder


@pytest.fixture
def calls(libcuda, tmp_path):
    def calls(program, argument_bytes="", **environment):
        output = run_source(
            tmp_path, WITHOUT_TORCH, PRELUDE, program, TRITON_LIBCUDA_PATH=libcuda,
            ARGUMENT_BYTES=argument_bytes, CC=tmp_path / "missing", PYTHONWARNINGS="ignore",
            **environment,
        )  # fmt: skip
        return [json.loads(line) for line in output.splitlines()]

    return calls
