"""Puts the Inductor backend of a real torch_npu wheel under the stand-in of `flagtree run --as`.

That backend is Python. What it imports from the rest of torch_npu, which needs CANN, is a mock.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path
from unittest import mock

import torch
import torch_npu

_FOLDER = Path(os.environ["FLAGTREE_TORCH_NPU"], "torch_npu")
_REAL = "_inductor", "_compat", "utils._dynamo"
_SOC_VERSION_OF_910B2 = 221
_declared = set()


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path=None, target=None):
        package, _, rest = name.partition(".")
        if package != "torch_npu":
            return None
        if rest.startswith(_REAL):
            parent = _FOLDER.joinpath(*rest.split(".")[:-1])
            return importlib.machinery.PathFinder.find_spec(name, [str(parent)])
        return importlib.util.spec_from_loader(name, self, is_package=True)

    def exec_module(self, module):
        module.__getattr__ = _answer_with_mocks()


def _answer_with_mocks():
    return mock.MagicMock().__getattr__


class _Operators(type(torch.ops.npu)):
    """Declares each of torch_npu's operators that is asked for. None can be called."""

    def __getattr__(self, name):
        # Declaring one asks for it again. The backend declares the unsafe ones itself.
        if not name.startswith("__") and not name.endswith("_unsafe") and name not in _declared:
            _declared.add(name)
            torch.library.define(f"npu::{name}", "(Tensor x) -> Tensor")
        return super().__getattr__(name)


def _keep_one_configuration(autotuner):
    """It would compile dozens of each kernel, and time them with CANN's profiler."""
    autotuner.configs = [autotuner.configs[len(autotuner.configs) // 2]]


def install():
    torch.ops.npu.__class__ = _Operators
    # The wheel has another package beside torch_npu.
    sys.path.append(str(_FOLDER.parent))
    sys.meta_path.insert(0, _Finder())
    sys.modules["torch_npu._C"] = torch_npu._C
    vars(torch_npu._C).update(
        __path__=[],
        __getattr__=_answer_with_mocks(),
        _npu_getCurrentRawStream=lambda device: 0,
        _npu_getCurrentRawStreamNoWait=lambda device: 0,
        _NPUShapeHandling=object,
    )
    torch.version.cann = "9.1"
    # While it traces, torch cannot call a fallback that is written in Python.
    torch._C._set_only_lift_cpu_tensors(True)
    streams = importlib.import_module("torch_npu.npu.streams")
    streams.Event, streams.Stream = torch.Event, torch.Stream
    backends = importlib.import_module("torch_npu.npu._backends")
    backends.get_soc_version = lambda: _SOC_VERSION_OF_910B2
    importlib.import_module("torch_npu.npu.aclnn")._use_static_aclnn_kernel = False
    importlib.import_module("torch_npu._inductor")
    heuristics = importlib.import_module("torch_npu._inductor.runtime.triton_heuristics")
    heuristics.NPUCachingAutotuner._prepare_configs_for_precompile = _keep_one_configuration
