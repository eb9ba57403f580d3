from pathlib import Path

import pytest
import torch

import flagtree
from flagtree import _registry, _selection

from .exclusions import exclude


def pytest_collection_modifyitems(items):
    plugin = _registry.working().get(_selection.choose().backend)
    own = [item for item in items if item.path.parent == Path(__file__).parent]
    exclude(own, plugin.conformance_exclusions if plugin else ())


@pytest.fixture(autouse=True)
def on_the_device():
    """New tensors are on the backend's device, and random ones are seeded."""
    torch.manual_seed(0)
    with flagtree.device().torch:
        yield
