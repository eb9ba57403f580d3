import pytest

import flagtree
from flagtree import simulation


@pytest.fixture
def npu():
    """Kernels run on an NPU, or in simulation, and new tensors are there."""
    torch = pytest.importorskip("torch")
    try:
        choice = flagtree.use("ascend")
    except flagtree.BackendError as error:
        assert not simulation.is_requested(), error
        pytest.skip(f"needs an NPU or FLAGTREE_SIMULATE=1: {error}")
    torch.manual_seed(0)
    with choice, flagtree.device().torch:
        yield


@pytest.fixture(params=["cpu", "ascend"])
def either_backend(request):
    """The CPU is the reference for kernels that are written for Huawei's fork."""
    if request.param == "ascend":
        request.getfixturevalue("npu")
        yield
    else:
        pytest.importorskip("torch").manual_seed(0)
        with flagtree.use("cpu"):
            yield
