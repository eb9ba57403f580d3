"""For `flagtree run --as`: a device of torch's whose tensors are in the host's memory."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from flagtree import BackendError
from flagtree.emulation import autocast, generators, interface, pinning, tensors


def install(kind: str, describe: Callable[[], Any]) -> ModuleType:
    """Gives torch one device of the type `kind`, and returns its module, such as `torch.npu`.

    `describe` gives what `get_device_properties` returns.
    """
    registration = torch.utils.backend_registration
    if not hasattr(registration, "_setup_privateuseone_for_python_backend"):
        raise BackendError(f"emulating a device needs torch 2.10 or newer, not {torch.__version__}")
    module = interface.make_module(kind, describe)
    registration._setup_privateuseone_for_python_backend(kind, module)
    generators.install(kind)
    tensors.install(kind)
    autocast.install(kind)
    pinning.install()
    interface.serve_accelerator(module)
    return module
