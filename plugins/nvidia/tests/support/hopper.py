"""For tests on a GPU of the rewrites that only Hopper gets."""

import torch

from flagtree import triton_compat

IS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
#: Most of them also need Triton 3.6.
APPLIES = IS_HOPPER and triton_compat.release() >= (3, 6)


def check_done(kernel, topic, applies=APPLIES):
    topics = {each["topic"] for each in kernel.metadata.remarks if each["status"] == "done"}
    assert (topic in topics) == applies
