import pytest
import torch

import flagtree


@pytest.fixture(autouse=True)
def on_the_cpu():
    torch.manual_seed(0)
    with flagtree.use("cpu"):
        yield
