"""A pytest plugin for a library whose Ascend C operators are not built, as that needs CANN."""

import os

import torch

_load_library = torch.ops.load_library
torch.ops.load_library = lambda path: _load_library(path) if os.path.exists(path) else None
