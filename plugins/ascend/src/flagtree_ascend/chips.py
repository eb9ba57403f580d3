"""What is known of Ascend's chips without asking one."""

from __future__ import annotations

import re
from dataclasses import dataclass

from triton.backends.compiler import GPUTarget

from flagtree import BackendError

DEFAULT_CHIP = "910B2"
MEMORY_BYTES = {"UB": 192 << 10, "L1": 512 << 10, "L0C": 128 << 10}


@dataclass(frozen=True)
class Chip:
    #: As the runtime spells it.
    name: str
    cube_cores: int
    vector_cores: int


_CUBE_CORES = {
    "910B1": 24, "910B2": 24, "910B2C": 24, "910B3": 20, "910B4": 20, "910B4-1": 20,
    "910_9362": 20, "910_9363": 20, "910_9372": 20,
    "910_9381": 24, "910_9382": 24, "910_9391": 24, "910_9392": 24,
}  # fmt: skip
#: bishengir-compile 1.2 lacks these names. It gets that of a chip with the same cores.
COMPILED_AS = {"Ascend910_9363": "Ascend910_9362"}


def _simplify(name: str) -> str:
    return re.sub(r"^ascend|[\s_-]", "", name.strip().lower())


def find(name: str) -> Chip:
    for known, cores in _CUBE_CORES.items():
        if _simplify(known) == _simplify(name or DEFAULT_CHIP):
            return Chip(f"Ascend{known}", cores, 2 * cores)
    raise BackendError(
        f"unknown Ascend chip {name!r}: write ascend:{DEFAULT_CHIP}, "
        f"with one of {', '.join(_CUBE_CORES)}"
    )


def target(name: str) -> GPUTarget:
    return GPUTarget("npu", find(name).name, 0)
