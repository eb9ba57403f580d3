"""Random kernels against NumPy. `FLAGTREE_SEEDS=start:stop` chooses which."""

import numpy as np
import pytest
import torch

import flagtree

from .exclusions import get_missing_dtypes
from .generator import generate
from .guard_pages import guarded
from .seeded import define_kernel, get_seeds


@pytest.mark.parametrize("seed", get_seeds("0:200"))
def test_generated_kernel(seed, tmp_path):
    generated = generate(seed, get_missing_dtypes(), flagtree.device().torch.type == "cuda")
    print(generated.source)
    kernel = define_kernel(generated.source, tmp_path)

    buffers = [guarded(torch.tensor(buffer)) for buffer in generated.buffers]
    pointers = [buffers[index][offset:] for index, offset in generated.pointers]
    kernel[(generated.programs,)](*pointers, *generated.scalars, enable_fp_fusion=False)
    for found, expected in zip(buffers, generated.run_reference(), strict=True):
        np.testing.assert_array_equal(found.cpu().numpy(), expected)
