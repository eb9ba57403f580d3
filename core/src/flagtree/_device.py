"""`flagtree.device()`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from flagtree import triton_compat
from flagtree.plugin import Driver


@dataclass(frozen=True)
class Device:
    #: The `torch.device` on which a kernel's tensors belong.
    torch: Any
    #: The chip's product name.
    name: str
    #: How many programs run side by side: a GPU's multiprocessors, or the CPU's threads.
    core_count: int

    @property
    def amp_custom_fwd(self) -> Callable[..., Any]:
        """`torch.amp.custom_fwd` for this device."""
        return functools.partial(torch.amp.custom_fwd, device_type=self.torch.type)

    @property
    def amp_custom_bwd(self) -> Callable[..., Any]:
        """`torch.amp.custom_bwd` for this device."""
        return functools.partial(torch.amp.custom_bwd, device_type=self.torch.type)

    def synchronize(self) -> None:
        """Waits for the kernels that were launched on this device."""
        torch.get_device_module(self.torch).synchronize(self.torch)


def current() -> Device:
    driver = triton_compat.active_driver()
    place = driver.get_active_torch_device()
    if isinstance(driver, Driver):
        return Device(place, driver.get_device_name(), driver.get_core_count())
    properties = torch.get_device_module(place).get_device_properties(place)
    return Device(place, properties.name, properties.multi_processor_count)
