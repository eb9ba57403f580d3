from pathlib import Path

import pytest
import torch

import flagtree

from .exclusions import exclude, get_active_plugin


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
