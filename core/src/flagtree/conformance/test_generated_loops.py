"""Random loops against NumPy. `FLAGTREE_SEEDS=start:stop` chooses which."""

import numpy as np
import pytest
import torch

import flagtree

from .exclusions import get_active_plugin, get_missing_dtypes
from .guard_pages import guarded
from .loop_generator import generate
from .seeded import define_kernel, get_seeds

MOST_SIMULATED = 4


def choose_seeds():
    plugin, seeds = get_active_plugin(), get_seeds("0:12")
    return seeds[:MOST_SIMULATED] if plugin and plugin.probe().is_simulated else seeds


def to_tensor(data, dtype):
    return torch.from_numpy(data).to(getattr(torch, dtype))


@pytest.mark.parametrize("seed", choose_seeds())
def test_generated_loop(seed, tmp_path):
    generated = generate(seed, get_missing_dtypes())
    print(generated.describe())
    kernel = define_kernel(generated.source, tmp_path)

    device = flagtree.device().torch
    tensors = [guarded(to_tensor(*buffer).to(device)) for buffer in generated.buffers]
    arguments = generated.bind(lambda index, offset: tensors[index][offset:])
    kernel[generated.grid](*arguments, **generated.options)
    for index, data in enumerate(generated.run_reference()):
        expected = to_tensor(data, generated.buffers[index].dtype).float().numpy()
        found = tensors[index].cpu().float().numpy()
        # NumPy's assertion takes several times as long as the comparison.
        if not ((found == expected) | (np.isnan(found) & np.isnan(expected))).all():
            np.testing.assert_array_equal(found, expected, f"in buffer {index}")
