"""Stands in for Huawei's torch_npu under `flagtree run --as`. It has none of its operators."""

import enum
import functools
import sys
from types import ModuleType

import torch

from flagtree.emulation.interface import refuse, refuse_calls
from flagtree_ascend.emulation import install

__version__ = torch.__version__.partition("+")[0]
npu = sys.modules[f"{__name__}.npu"] = install()

#: The types that only torch_npu's operators take.
_Type = enum.Enum("_Type", "float4_e1m2fn_x2 float4_e2m1fn_x2 float8_e8m0fnu hifloat8 int4")
globals().update(_Type.__members__)

_C = ModuleType(f"{__name__}._C")
vars(_C).update(
    _NPUTaskGroupHandle=refuse_calls(_C.__name__, "_NPUTaskGroupHandle"),
    __getattr__=functools.partial(refuse, _C.__name__),
)


def __getattr__(name: str) -> type:
    if not name.startswith(("npu_", "_npu_")):
        refuse(__name__, name)
    return refuse_calls(__name__, name)
