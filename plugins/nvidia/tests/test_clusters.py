"""Which launches get `clusters`, against the test double of the driver."""

import pytest

from flagtree import triton_compat
from nvidia_programs import NORMALIZE

pytestmark = pytest.mark.skipif(triton_compat.release() < (3, 6), reason="`clusters` needs 3.6")


def test_only_a_launch_that_leaves_its_shape_open_is_split(calls):
    launches = calls(f"""{NORMALIZE}
for options in ({{}}, {{"maxnreg": 64}}, {{"launch_cooperative_grid": True}}):
    normalize[(3,)](Tensor(8192), num_warps=32, **options)
for name in ("clusters", "hints"):
    normalize[(3,)](Tensor(8192), num_warps=32, disabled_passes=(name,))
configs = [triton.Config({{}}, num_warps=32, num_stages=stages) for stages in (1, 2)]
triton.autotune(configs, [], do_bench=lambda launch, quantiles: [1] * 3)(normalize)[(3,)](Tensor(0))
""")
    shapes = [(each["grid"][0], each.get("cluster"), each["threads"]) for each in launches]
    assert shapes == [(24, 8, 128), *[(3, None, 1024)] * 5]
