"""TTIR to tile IR to LLVM IR to object code."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree.compiler import (
    Options,
    Stage,
    TileBackend,
    as_text,
    digest_code,
    run_passes,
)
from flagtree_cpu import _native, instruction_sets


@dataclasses.dataclass(frozen=True)
class CpuOptions(Options):
    #: Only `flagtree sanitize` sets it: to "memory", or to "nan" for those checks too.
    flagtree_sanitize: str = ""
    #: Only `flagtree run` sets it, to the backend that the kernel was written for.
    flagtree_emulates: str = ""


def _make_tile_ir(options: CpuOptions, ttir: object, metadata: dict[str, Any]) -> str:
    sanitizes = bool(options.flagtree_sanitize)
    passes = {
        "flagtree-cpu-expand-ptx": options.flagtree_emulates == "cuda",
        "flagtree-cpu-mark-undefined": sanitizes,
        "flagtree-cpu-mark-non-finite": options.flagtree_sanitize == "nan",
        "flagtree-cpu-fold-ranges": True,
        # Offsets are judged as the kernel wrote them, and findings name its own lanes.
        "flagtree-widen-offsets,flagtree-cpu-shorten-periods": not sanitizes,
        "flagtree-lower-to-tile-ir{keep-barriers}": True,
        "func.func(flagtree-trace-pointers,flagtree-cpu-observe-accesses)": sanitizes,
    }
    return run_passes(_native.lower, ttir, ",".join(filter(passes.get, passes)), metadata)


class CpuBackend(TileBackend):
    options_class = CpuOptions
    binary_name = "obj"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "cpu")

    def __init__(self, target: GPUTarget) -> None:
        # torch.compile passes an empty architecture for "this machine".
        self.instruction_set = instruction_sets.find(target.arch)
        super().__init__(instruction_sets.target(self.instruction_set.name))

    def hash(self) -> str:
        code = digest_code("flagtree_cpu", _native.__name__)
        return f"{code}-{self.instruction_set}-{self.binary_ext}"

    def _get_loop_passes(self, options: CpuOptions) -> list[str]:
        isa = self.instruction_set
        # The monitor may itself store, which a delayed load would not be protected from.
        delay = "" if options.flagtree_sanitize else "flagtree-delay-loads,"
        return [
            "func.func(flagtree-cpu-split-extremes,flagtree-widen-combiners,"
            "flagtree-cpu-truncate-exact-floats,"
            f"flagtree-cpu-choose-dots{{routines={','.join(isa.dots)}}},"
            f"flagtree-emulate-narrow-floats{{native-half={isa.converts_half}}})",
            "cse",
            f"func.func(flagtree-cpu-plan-tiles,{delay}flagtree-carry-tiles)",
            f"flagtree-cpu-emit-loops{{vector-bytes={isa.vector_bytes} "
            f"registers={isa.vector_registers}}}",
            "flagtree-cpu-plan-memory",
            f"flagtree-define-arithmetic{{fuse-multiply-add={options.enable_fp_fusion}}}",
            "flagtree-cpu-expand-math",
            "cse",
            "flagtree-cpu-split-functions",
            "flagtree-cpu-share-loops",
            f"flagtree-cpu-convert-to-llvm{{processor={isa.processor}}}",
            "flagtree-cpu-add-line-tables",
        ]

    def get_late_stages(self) -> dict[str, Callable[[Mapping[str, Any]], str]]:
        """Assembly would cost as much as the object code again, and few kernels are asked."""
        processor = self.instruction_set.processor
        return {"asm": lambda stages: _native.compile_to_assembly(stages["llir"], processor)}

    def get_stages(self, options: CpuOptions) -> list[tuple[str, Stage]]:
        processor = self.instruction_set.processor

        def make_llvm_ir(tile_ir: object, metadata: dict[str, Any]) -> str:
            pipeline = ",".join(self._get_loop_passes(options))
            return run_passes(_native.lower_to_llvm_ir, tile_ir, pipeline, metadata)

        def make_object(llvm_ir: object, metadata: dict[str, Any]) -> bytes:
            return _native.compile_to_object(as_text(llvm_ir), processor)

        return [
            ("tileir", functools.partial(_make_tile_ir, options)),
            ("llir", make_llvm_ir),
            (self.binary_name, make_object),
        ]
