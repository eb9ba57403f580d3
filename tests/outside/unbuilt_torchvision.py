"""A pytest plugin for torchvision beside the CPU build of torch, where its operators do not load.

Importing it only needs these two to be declared.
"""

import torch

for name in ("nms", "qnms"):
    torch.library.define(
        f"torchvision::{name}", "(Tensor dets, Tensor scores, float limit) -> Tensor"
    )
