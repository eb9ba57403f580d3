"""Stands in for Huawei's torch_npu under `flagtree run --as`. It has none of its operators."""

import functools
import sys

import torch

from flagtree.emulation.interface import refuse
from flagtree_ascend.emulation import install

__version__ = torch.__version__.partition("+")[0]
npu = sys.modules[f"{__name__}.npu"] = install()
__getattr__ = functools.partial(refuse, __name__)
