"""What is known of NVIDIA's chips without asking one."""

from __future__ import annotations

import re
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

from flagtree import BackendError
from flagtree.plugin import Assessment

WARP_SIZE = 32
_MOST_THREADS = 1024
_REGISTER_FILE = 64 << 10
#: The shared memory that the driver keeps for each block.
_RESERVED_BYTES = 1024
_TENSOR_MEMORY_COLUMNS, _COLUMN_BYTES = 512, 512

#: The KiB of shared memory that a block may take, for each compute capability that
#: `flagtree.target` takes. A mistyped one must not reach LLVM.
CAPABILITIES = {
    70: 96, 72: 96, 75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 101: 227, 103: 227,
    110: 227, 120: 99, 121: 99,
}  # fmt: skip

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


def share_memory(capability: int, blocks: int) -> int:
    """The bytes of shared memory for each of so many blocks on a multiprocessor."""
    return ((CAPABILITIES[capability] << 10) + _RESERVED_BYTES) // blocks - _RESERVED_BYTES


def count_resident_blocks(registers: int, warps: int) -> int:
    """How many fit in a multiprocessor's registers, which a thread takes in eights."""
    return _REGISTER_FILE // (-(-registers // 8) * 8 * warps * WARP_SIZE)


def share_registers(blocks: int, warps: int) -> int:
    """The most that a thread may have if `blocks` are to fit in a multiprocessor."""
    return _REGISTER_FILE // (blocks * warps * WARP_SIZE) // 8 * 8


def target(chip: str) -> GPUTarget:
    spelled = re.fullmatch(r"(?:sm_?)?(\d+)a?", chip)
    if not spelled or int(spelled[1]) not in CAPABILITIES:
        known = ", ".join(f"sm{capability}" for capability in CAPABILITIES)
        raise BackendError(f"unknown NVIDIA chip {chip!r}: write nvidia:sm90, with one of {known}")
    return GPUTarget("cuda", int(spelled[1]), WARP_SIZE)


def assess(kernel: Any) -> Assessment:
    """The limits that Triton checks when it loads a kernel."""
    metadata = kernel.metadata
    if metadata.num_warps * WARP_SIZE > _MOST_THREADS:
        raise OutOfResources(metadata.num_warps * WARP_SIZE, _MOST_THREADS, "threads")
    columns = getattr(metadata, "tmem_size", None) or 0
    uses = (
        ("shared memory", metadata.shared, CAPABILITIES[metadata.target.arch] << 10),
        ("tensor memory", columns * _COLUMN_BYTES, _TENSOR_MEMORY_COLUMNS * _COLUMN_BYTES),
    )
    return Assessment("cubin", *max(uses, key=lambda use: use[1] / use[2]))
