from pathlib import Path

import pytest
import torch

import flagtree

from .exclusions import exclude, get_active_plugin, get_missing_dtypes


def pytest_collection_modifyitems(items):
    plugin = get_active_plugin()
    own = [item for item in items if item.path.parent == Path(__file__).parent]
    exclude(own, plugin.conformance_exclusions if plugin else ())


@pytest.fixture(autouse=True)
def on_the_device():
    """New tensors are on the backend's device, and random ones are seeded."""
    torch.manual_seed(0)
    with flagtree.device().torch:
        yield


@pytest.fixture(autouse=True)
def default_float():
    """A test that names no float type runs in fp32, or in fp16 on a chip without fp32."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float16 if "float32" in get_missing_dtypes() else torch.float32)
    yield
    torch.set_default_dtype(before)
