"""The instruction sets that kernels are compiled for. Nothing else here knows of x86."""

from __future__ import annotations

import functools
import os
import platform
from dataclasses import dataclass

from triton.backends.compiler import GPUTarget

from flagtree import BackendError
from flagtree_cpu import _native


@dataclass(frozen=True)
class InstructionSet:
    name: str
    #: The machine, and LLVM's name for a processor that has exactly this set.
    processor: str
    vector_bytes: int
    vector_registers: int
    converts_half: bool
    #: What the host must have, by LLVM's names.
    features: str = ""

    def runs_here(self) -> bool:
        is_own = self.processor.partition("/")[0] == platform.machine()
        return is_own and _native.host_features().issuperset(self.features.split())


_AVX2 = "avx2 bmi bmi2 f16c fma lzcnt movbe"
_AVX512 = f"{_AVX2} avx512f avx512bw avx512cd avx512dq avx512vl"

_NEON = InstructionSet("neon", "aarch64/generic", 16, 32, converts_half=True)
_GENERIC = InstructionSet("generic", f"{platform.machine()}/generic", 16, 16, converts_half=False)

#: What each machine compiles for, its own best first.
_SETS = {
    "x86_64": (
        InstructionSet("avx512", "x86_64/x86-64-v4", 64, 32, converts_half=True, features=_AVX512),
        InstructionSet("avx2", "x86_64/x86-64-v3", 32, 16, converts_half=True, features=_AVX2),
        InstructionSet("sse2", "x86_64/x86-64", 16, 16, converts_half=False),
        _NEON,
    ),
    "aarch64": (_NEON,),
}.get(platform.machine(), (_GENERIC, _NEON))


def find(name: str) -> InstructionSet:
    """The set called `name`, or the host's for an empty name."""
    if not name:
        return host()
    for candidate in _SETS:
        if candidate.name == name:
            return candidate
    known = ", ".join(candidate.name for candidate in _SETS)
    raise BackendError(f"unknown instruction set {name!r}: this build has {known}")


@functools.cache
def host() -> InstructionSet:
    """The best set that runs here, unless `FLAGTREE_CPU_ISA` names another."""
    forced = os.environ.get("FLAGTREE_CPU_ISA", "").strip().lower()
    if not forced:
        return next(candidate for candidate in _SETS if candidate.runs_here())
    if not find(forced).runs_here():
        raise BackendError(f"FLAGTREE_CPU_ISA={forced}, but this processor lacks that set")
    return find(forced)


def target(name: str = "") -> GPUTarget:
    return GPUTarget("cpu", find(name).name, 1)
