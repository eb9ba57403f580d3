"""Run unmodified Triton kernels on any chip that has a plugin.

Programs need not import this package: Triton finds it by itself. It offers the
choice of a backend, and facts about the device.
"""

# `import triton` runs this file, so everything else is imported on first use.
from __future__ import annotations

from typing import TYPE_CHECKING

from flagtree._errors import BackendError, BundleError, CompileError, LaunchError

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from triton.backends.compiler import GPUTarget

    from flagtree._device import Device

__all__ = ["BackendError", "BundleError", "CompileError", "LaunchError", "device", "target", "use"]


def use(backend: str) -> AbstractContextManager[object]:
    """Switch every thread to `backend`, until the end of the `with` block if there is one."""
    from flagtree import _selection

    return _selection.use(backend)


def target(name: str) -> GPUTarget:
    """A target for `triton.compile`, such as "cpu" or "nvidia:sm90". The chip need not be here."""
    from flagtree import _registry

    backend, _, chip = (part.strip().lower() for part in name.partition(":"))
    return _registry.require(backend).target(chip)


def device() -> Device:
    """The device on which kernels run now."""
    from flagtree import _device

    return _device.current()
