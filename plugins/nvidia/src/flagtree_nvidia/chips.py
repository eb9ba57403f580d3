"""What is known of NVIDIA's chips without asking one."""

from __future__ import annotations

import re

from triton.backends.compiler import GPUTarget

from flagtree import BackendError

WARP_SIZE = 32

#: The compute capabilities that `flagtree.target` takes. A mistyped one must not reach LLVM.
CAPABILITIES = (70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121)

#: Multiprocessors by a word of the product name, most specific first.
_CORE_COUNTS = {
    "H100 PCIe": 114, "H100": 132, "H200": 132, "GH200": 132, "B200": 148, "A100": 108,
    "A10": 72, "L40S": 142, "L40": 142, "L4": 58, "T4": 40, "V100": 80,
}  # fmt: skip


def core_count(product_name: str) -> int:
    """For a device that does not report its own count."""
    for word, count in _CORE_COUNTS.items():
        if re.search(rf"\b{word}\b", product_name):
            return count
    raise BackendError(f"{product_name} does not report its core count, and is not in the table")


def target(chip: str) -> GPUTarget:
    spelled = re.fullmatch(r"(?:sm_?)?(\d+)a?", chip)
    if not spelled or int(spelled[1]) not in CAPABILITIES:
        known = ", ".join(f"sm{capability}" for capability in CAPABILITIES)
        raise BackendError(f"unknown NVIDIA chip {chip!r}: write nvidia:sm90, with one of {known}")
    return GPUTarget("cuda", int(spelled[1]), WARP_SIZE)
