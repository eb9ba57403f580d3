"""The instruction sets that kernels are compiled for. Nothing else here knows of x86."""

from __future__ import annotations

import functools
import os
import platform
from dataclasses import dataclass, replace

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
    #: The runtime's routines for dots, the best first.
    dots: tuple[str, ...] = ()

    def extend(self, name: str, features: str, *dots: str) -> InstructionSet:
        """These sets differ only in their dots."""
        features = f"{self.features} {features}"
        return replace(self, name=name, features=features, dots=(*dots, *self.dots))

    def runs_here(self) -> bool:
        is_own = self.processor.partition("/")[0] == platform.machine()
        return is_own and _native.host_features().issuperset(self.features.split())


def _list_dots(name: str) -> tuple[str, ...]:
    return f"{name}_f32", *(f"{name}_widened_{kind}" for kind in ("bf16", "f16", "i8"))


_SSE2 = InstructionSet("sse2", "x86_64/x86-64", 16, 16, converts_half=False)
_AVX2 = InstructionSet(
    "avx2", "x86_64/x86-64-v3", 32, 16, converts_half=True,
    features="avx2 bmi bmi2 f16c fma lzcnt movbe", dots=_list_dots("avx2"),
)  # fmt: skip
_AVX512 = InstructionSet(
    "avx512", "x86_64/x86-64-v4", 64, 32, converts_half=True,
    features=f"{_AVX2.features} avx512f avx512bw avx512cd avx512dq avx512vl",
    dots=_list_dots("avx512"),
)  # fmt: skip
_VNNI = _AVX512.extend("avx512vnni", "avx512vnni", "avx512_i8")
_BF16 = _VNNI.extend("avx512bf16", "avx512bf16", "avx512_bf16")
_AMX = _BF16.extend("amx", "amx-tile amx-bf16 amx-int8", "amx_bf16", "amx_i8")
_X86 = (
    _AMX.extend("amxfp16", "amx-fp16", "amx_f16"), _AMX, _BF16, _VNNI, _AVX512,
    _AVX2.extend("avxvnni", "avxvnni", "avx2_i8"), _AVX2, _SSE2,
)  # fmt: skip
_NEON = InstructionSet("neon", "aarch64/generic", 16, 32, converts_half=True)
_ARM = _NEON.extend("neonmmla", "bf16 i8mm", "neon_bf16", "neon_i8"), _NEON
_GENERIC = InstructionSet("generic", f"{platform.machine()}/generic", 16, 16, converts_half=False)

#: What each machine compiles for, its own best first.
_SETS = {"x86_64": (*_X86, *_ARM), "aarch64": _ARM}.get(platform.machine(), (_GENERIC, *_ARM))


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
