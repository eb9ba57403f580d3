"""What is known of the RPU without asking one."""

from __future__ import annotations

import os
from pathlib import Path

from triton.backends.compiler import GPUTarget

from flagtree import BackendError
from flagtree.plugin import is_on

DEVICE = Path("/dev/rpu")
#: 384 vectors of 32 bytes, in each of 16 threads. Public sources give 384 and 400.
VECTOR_BYTES, VECTOR_MEMORY_BYTES = 512, 384 * 512
_ARCH = "rpu-v1"


def target(chip: str = "") -> GPUTarget:
    if chip not in ("", "v1", _ARCH):
        raise BackendError(f"there is no RPU {chip!r}: write 'rpu'")
    return GPUTarget("rpu", os.environ.get("RPU_ARCH", "").strip() or _ARCH, 1)


def is_present() -> bool:
    return DEVICE.exists() or is_on("TRITON_RPU_ACTIVE")
