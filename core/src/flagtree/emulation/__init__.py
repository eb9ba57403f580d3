"""For `flagtree run --as`: a device of torch's whose tensors are in the host's memory."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from flagtree import BackendError
from flagtree.emulation import autocast, generators, interface, pinning, renaming, tensors


def install(kind: str, describe: Callable[[], Any]) -> ModuleType:
    """Gives torch one device of the type `kind`, and returns its module, such as `torch.npu`.

    That may be one of torch's own, which is then changed.
    `describe` gives what `get_device_properties` returns.
    """
    registration = torch.utils.backend_registration
    if not hasattr(registration, "_setup_privateuseone_for_python_backend"):
        raise BackendError(f"emulating a device needs torch 2.10 or newer, not {torch.__version__}")
    own = vars(torch).get(kind)
    private = f"emulated_{kind}" if own else kind
    module = interface.make_module(private, kind, describe)
    registration._setup_privateuseone_for_python_backend(private, module)
    generators.install(kind)
    tensors.install(private)
    autocast.install(private)
    pinning.install()
    interface.serve_accelerator(module)
    if own:
        renaming.install(private, kind)
        names = (name for name in vars(module) if hasattr(own, name) and not name.startswith("__"))
        vars(own).update({name: getattr(module, name) for name in names if name != "amp"})
    return own or module
