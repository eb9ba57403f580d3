from fnmatch import fnmatchcase

import pytest
import torch

import flagtree
from flagtree import _registry, _selection


def pytest_collection_modifyitems(items):
    plugin = _registry.working().get(_selection.choose().backend)
    for pattern, reason in plugin.conformance_exclusions.items() if plugin else ():
        for item in items:
            if item.module.__package__ == __package__ and fnmatchcase(item.name, pattern):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.fixture(autouse=True)
def on_the_device():
    """New tensors are on the backend's device, and random ones are seeded."""
    torch.manual_seed(0)
    with flagtree.device().torch:
        yield
