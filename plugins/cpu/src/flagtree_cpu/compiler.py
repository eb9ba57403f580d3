"""TTIR to tile IR to LLVM IR to object code."""

from __future__ import annotations

from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree.compiler import (
    Options,
    Stage,
    TileBackend,
    as_text,
    digest_code,
    make_tile_stage,
    run_passes,
)
from flagtree_cpu import _native, instruction_sets


class CpuBackend(TileBackend):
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

    def _get_loop_passes(self, options: Options) -> list[str]:
        isa = self.instruction_set
        return [
            "func.func(flagtree-widen-combiners,"
            f"flagtree-emulate-narrow-floats{{widen-dots native-half={isa.converts_half}}})",
            "cse",
            "func.func(flagtree-cpu-plan-tiles,flagtree-delay-loads,flagtree-carry-tiles)",
            f"flagtree-cpu-emit-loops{{vector-bytes={isa.vector_bytes} "
            f"registers={isa.vector_registers}}}",
            "flagtree-cpu-plan-memory",
            f"flagtree-define-arithmetic{{fuse-multiply-add={options.enable_fp_fusion}}}",
            "flagtree-cpu-expand-math",
            "cse",
            "flagtree-cpu-split-functions",
            f"flagtree-cpu-convert-to-llvm{{processor={isa.processor}}}",
        ]

    def get_stages(self, options: Options) -> list[tuple[str, Stage]]:
        processor = self.instruction_set.processor

        def make_llvm_ir(tile_ir: object, metadata: dict[str, Any]) -> str:
            pipeline = ",".join(self._get_loop_passes(options))
            return run_passes(_native.lower_to_llvm_ir, tile_ir, pipeline, metadata)

        def make_object(llvm_ir: object, metadata: dict[str, Any]) -> bytes:
            return _native.compile_to_object(as_text(llvm_ir), processor)

        return [
            make_tile_stage(_native.lower, keep_barriers=True),
            ("llir", make_llvm_ir),
            (self.binary_name, make_object),
        ]
