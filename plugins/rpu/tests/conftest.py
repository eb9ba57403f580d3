import os

import pytest
import torch

import flagtree
from flagtree import simulation


def pytest_addoption(parser):
    parser.addoption("--require-board", action="store_true", help="fail where no RPU is usable")


@pytest.fixture
def rpu(request):
    """Kernels run on a board, or in simulation."""
    needs_board = request.config.getoption("--require-board", False)
    needs_board |= os.environ.get("RPU_LK_REQUIRE", "").strip() == "1"
    if needs_board and simulation.is_requested():
        pytest.fail("a board is required, but FLAGTREE_SIMULATE is on", pytrace=False)
    try:
        choice = flagtree.use("rpu")
    except flagtree.BackendError as error:
        missing = str(error)
    else:
        torch.manual_seed(0)
        with choice:
            yield
        return
    if needs_board or simulation.is_requested():
        pytest.fail(missing, pytrace=False)
    pytest.skip(missing)
