"""Random kernels against NumPy. `FLAGTREE_SEEDS=start:stop` chooses which."""

import os
import runpy

import numpy as np
import pytest
import torch

from .exclusions import get_active_plugin
from .generator import generate
from .guard_pages import guarded

SEEDS = range(*map(int, os.environ.get("FLAGTREE_SEEDS", "0:200").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_kernel(seed, tmp_path):
    plugin = get_active_plugin()
    generated = generate(seed, plugin.missing_dtypes if plugin else ())
    print(generated.source)
    path = tmp_path / "generated.py"
    path.write_text(
        f"import triton\nimport triton.language as tl\n\n@triton.jit\n{generated.source}\n"
    )
    kernel = runpy.run_path(str(path))["kernel"]

    buffers = [guarded(torch.tensor(buffer)) for buffer in generated.buffers]
    pointers = [buffers[index][offset:] for index, offset in generated.pointers]
    kernel[(generated.programs,)](*pointers, *generated.scalars, enable_fp_fusion=False)
    for found, expected in zip(buffers, generated.run_reference(), strict=True):
        np.testing.assert_array_equal(found.cpu().numpy(), expected)
