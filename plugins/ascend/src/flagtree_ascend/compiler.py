"""TTIR to tile IR to the input of bishengir-compile, and from there to HIVM and a binary."""

from __future__ import annotations

import dataclasses
import functools
import logging
import re
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

from flagtree import CompileError, simulation
from flagtree.compiler import Options, Stage, TileBackend, as_text, digest_code, run_passes
from flagtree.plugin import Assessment
from flagtree_ascend import _native, chips, reports, toolchain

#: What one core may spill. A launch takes it for each of up to 48.
MAX_SPILL_BYTES = 64 << 20

NO_BINARY = (
    "there is no device binary: compilation stops at HIVM, as CANN's hivmc is missing. "
    "Remedy: install CANN and source its set_env.sh"
)
_VECTOR_TASK = 10


@dataclasses.dataclass(frozen=True)
class AscendOptions(Options):
    #: Whether copies overlap with computation, which takes a second buffer for each.
    multibuffer: bool = True
    #: Whether each vector core beside a cube core computes half of each tile.
    enable_auto_bind_sub_block: bool = True


#: For each on-chip memory: the option that bounds its use, and its first and least value.
_LIMITS = {
    "UB": ("elements", 8192, 32),
    "L1": ("operand-bytes", 96 << 10, 2 << 10),
    "L0C": ("product-bytes", 128 << 10, 1 << 10),
}


def _lower(text: str, *passes: str) -> tuple[str, dict[str, Any]]:
    facts: dict[str, Any] = {}
    return run_passes(_native.lower, text, ",".join(passes), facts), facts


def _on_kernel(*passes: str) -> str:
    return f"func.func({','.join(passes)})"


def _lower_for_vendor(
    tile_ir: str,
    limits: dict[str, int],
    tools: toolchain.Toolchain,
    divides: bool,
    marks_barriers: bool,
    branches_on_dots: bool,
) -> tuple[str, dict[str, Any]]:
    options = [f"{_LIMITS[memory][0]}={limit}" for memory, limit in limits.items()]
    options += [f"branches-on-dots={branches_on_dots}", f"divides-tiles={divides}"]
    # 1.1 recurses without end on a stored tensor that a loop has filled row by row.
    options.append(f"copies-rows={tools.release not in ((1, 0), (1, 1))}")
    return _lower(
        tile_ir,
        _on_kernel(
            "flagtree-widen-combiners",
            "flagtree-ascend-legalize-types",
            "flagtree-emulate-narrow-floats{bits=8}",
            f"flagtree-report-to-host{{capacity={reports.CAPACITY}}}",
            "flagtree-prepare-sub-tiles",
            'flagtree-isolate-sums{unit="cube unit"}',
            "canonicalize",
            "flagtree-trace-pointers",
            f"flagtree-ascend-plan-tiles{{elements={limits['UB']}}}",
            "flagtree-delay-loads{scatters-read-first}",
            "flagtree-carry-tiles",
        ),
        f"flagtree-ascend-emit-linalg{{{' '.join(options)}}}",
        _on_kernel(
            "flagtree-ascend-expand-math",
            "flagtree-define-arithmetic",
            "flagtree-avoid-unsigned",
            "flagtree-ascend-legalize-integers",
            f"flagtree-ascend-tidy{{marks-barriers={marks_barriers}}}",
        ),
    )


@functools.cache
def _warn_of_missing_binary() -> None:
    logging.getLogger("flagtree").warning("flagtree: for Ascend, %s", NO_BINARY)


class _Compilation:
    """The stages of one kernel. Only the vendor's compiler knows whether tiles fit."""

    def __init__(self, tools: toolchain.Toolchain, options: AscendOptions) -> None:
        self.tools, self.options = tools, options
        self.subject = self.text = ""
        self.has_asked_vendor = False
        self.build: toolchain.Build

    def _run_vendor(self, text: str) -> None:
        self.has_asked_vendor = True
        self.build = self.tools.compile(
            text, self.options.arch, self.options.multibuffer, self.subject
        )
        self.text = text

    def make_tile_ir(self, ttir: object, metadata: dict[str, Any]) -> str:
        text = as_text(ttir)
        place = re.search(r'loc\("([^"]+)":(\d+)', text)
        self.subject = f"{place[1]}:{place[2]}" if place else metadata["name"]
        return run_passes(_native.lower, text, "flagtree-lower-to-tile-ir{keep-barriers}", metadata)

    def make_npu_ir(self, tile_ir: object, metadata: dict[str, Any]) -> str:
        try:
            return self._fit(tile_ir, metadata)
        except (CompileError, OutOfResources):
            if not (self.tools.successor and self.has_asked_vendor):
                raise
        older, self.tools = self.tools, self.tools.successor
        text = self._fit(tile_ir, metadata)
        message = f"CANN's {older.describe()} fails, so the wheel's {self.build.release} is used"
        remark = {"place": "", "topic": "CANN's compiler", "status": "declined"}
        metadata["remarks"].append(remark | {"message": message, "advice": toolchain.UPGRADE})
        return text

    def _fit(self, tile_ir: object, metadata: dict[str, Any]) -> str:
        firsts = {memory: first for memory, (_, first, _) in _LIMITS.items()}
        limits, branches, last_overflow = dict(firsts), self.tools.release != (1, 0), None
        # The oldest compiler has no way for two vector cores to wait for each other.
        divides = self.options.enable_auto_bind_sub_block and self.tools.release != (1, 0)
        marks = False
        while True:
            text, facts = _lower_for_vendor(
                as_text(tile_ir), limits, self.tools, divides, marks, branches
            )
            if facts["spill_bytes"] > MAX_SPILL_BYTES:
                raise OutOfResources(facts["spill_bytes"], MAX_SPILL_BYTES, "workspace of one core")
            try:
                self._run_vendor(text)
                if facts["divides_tiles"] and not self.build.leaves_vector_cores_alone():
                    divides = False
                    continue
                remarks = [*metadata.get("remarks", ()), *facts["remarks"]]
                metadata.update({"report_sites": [], **facts}, remarks=remarks)
                return text
            except toolchain.CompilerCrash:
                # Marks avoid a known crash, but keep loops that would otherwise be removed.
                if marks:
                    raise
                marks = True
            except OutOfResources as overflow:
                # Some builds pass a whole sum through UB where its dot is in a branch.
                if branches and last_overflow == ("UB", overflow.required):
                    limits, branches = dict(firsts), False
                    continue
                last_overflow = overflow.name, overflow.required
                limits["UB"] = facts["sub_tile_elements"]
                limit, least = limits[overflow.name], _LIMITS[overflow.name][2]
                if limit <= least:
                    raise
                halvings = (overflow.required // overflow.limit).bit_length()
                limits[overflow.name] = max(limit >> max(halvings, 1), least)

    def make_hivm(self, npu_ir: object, metadata: dict[str, Any]) -> str:
        if as_text(npu_ir) != self.text:
            self._run_vendor(as_text(npu_ir))
        build = self.build
        if build.get_constant("infer_sync_block_lock_init"):
            raise CompileError(f"{self.subject}: the kernel's lock does not start at zero")
        metadata.update({f"{memory.lower()}_bytes": used for memory, used in build.planned.items()})
        metadata.update(
            shared=build.planned["UB"],
            required_ub_bits=8 * build.planned["UB"],
            mix_mode="aiv" if build.get_constant("infer_task_type") == _VECTOR_TASK else "mix",
            workspace_bytes=build.get_constant("infer_workspace_shape"),
            lock_words=max(metadata["lock_words"], build.get_constant("infer_sync_block_lock_num")),
            has_device_binary=False,
            vendor_compiler=build.release,
        )
        return build.hivm

    def make_binary(self, hivm: object, metadata: dict[str, Any]) -> bytes:
        metadata["has_device_binary"] = bool(self.build.binary)
        if not self.build.binary:
            _warn_of_missing_binary()
        return self.build.binary

    def make_host_code(self, hivm: object, metadata: dict[str, Any]) -> bytes:
        tile_ir, facts = _lower(
            self.text, _on_kernel("flagtree-ascend-simulate", "canonicalize", "cse")
        )
        metadata.update(workspace_bytes=facts["workspace_bytes"], may_wait=facts["may_wait"])
        code, metadata["host_memory_bytes"] = simulation.find_host().compile(tile_ir)
        return code


def assess(kernel: Any) -> Assessment:
    reached = "npubin" if kernel.metadata.has_device_binary else "HIVM"
    uses = [
        Assessment(reached, memory, getattr(kernel.metadata, f"{memory.lower()}_bytes"), limit)
        for memory, limit in chips.MEMORY_BYTES.items()
    ]
    return max(uses, key=lambda use: use.used_bytes / use.limit_bytes)


class AscendBackend(TileBackend):
    options_class = AscendOptions
    binary_name = "hostcode" if simulation.is_requested() else "npubin"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "npu")

    def __init__(self, target: GPUTarget) -> None:
        super().__init__(chips.target(target.arch))

    def hash(self) -> str:
        host = simulation.find_host().hash() if simulation.is_requested() else ""
        code = digest_code("flagtree_ascend", _native.__name__)
        return f"{code}-{self.target.arch}-{toolchain.find().version}-{host}-{self.binary_ext}"

    def get_stages(self, options: AscendOptions) -> list[tuple[str, Stage]]:
        steps = _Compilation(toolchain.find(), options)
        return [
            ("tileir", steps.make_tile_ir),
            ("npuir", steps.make_npu_ir),
            ("hivm", steps.make_hivm),
            (
                self.binary_name,
                steps.make_host_code if simulation.is_requested() else steps.make_binary,
            ),
        ]
