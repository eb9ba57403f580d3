"""TTIR to tile IR to Layer0 C++, and from there to the chip's code or the host's."""

from __future__ import annotations

import functools
import logging
import struct
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

from flagtree import simulation
from flagtree.compiler import (
    Options,
    Stage,
    TileBackend,
    as_text,
    digest_code,
    make_tile_stage,
    run_passes,
)
from flagtree.plugin import Assessment, is_on, is_recording_bundle
from flagtree_rpu import _native, chip, simulator, toolchain

PRECISION = (
    "fp32 values are held in fp16 and rounded after each operation; "
    "a sum, and a matrix product with the for loop that only adds to it, accumulate in fp32"
)
_TIDY = "canonicalize,cse"
_PASSES = (
    "func.func(flagtree-inline-fallbacks{gather-integers})",
    _TIDY,
    "flagtree-rpu-compute-in-half",
    "func.func(flagtree-expand-functions"
    "{functions=absi,ceil,erf,exp2,floor,fma,log10,log1p,log2,tanh})",
    "flagtree-define-arithmetic,canonicalize",
    'func.func(flagtree-trace-pointers{strict-for="the RPU"})',
    "flagtree-rpu-plan-tiles",
    "func.func(flagtree-carry-tiles{copy-back})",
    "flagtree-rpu-emit-layer0",
    _TIDY,
    "flagtree-legalize-to-words",
    _TIDY,
    "flagtree-rpu-plan-memory",
    _TIDY,
)


def _wants_elf() -> bool:
    # The runtime loads nothing else.
    return is_on("RPU_OUTPUT_ELF") or chip.is_present() or is_recording_bundle()


def _make_layer0(tile_ir: object, metadata: dict[str, Any]) -> str:
    text = run_passes(_native.lower, tile_ir, ",".join(_PASSES), metadata)
    metadata["precision"] = PRECISION
    metadata["shared"] = metadata.pop("vectors") * chip.VECTOR_BYTES
    if metadata["shared"] > chip.VECTOR_MEMORY_BYTES:
        raise OutOfResources(metadata["shared"], chip.VECTOR_MEMORY_BYTES, "vector memory")
    return text


def _make_source(layer0: object, metadata: dict[str, Any]) -> str:
    return _native.lower_to_source(as_text(layer0), "")[0]


def _make_host_code(source: object, metadata: dict[str, Any]) -> bytes:
    metadata["has_device_binary"] = False
    return simulator.compile_kernel(metadata["entry"], as_text(source))


@functools.cache
def _warn_of_missing_binary() -> None:
    logging.getLogger("flagtree").warning(
        "flagtree: %s, and compilation stops at 'rpurc'. Remedy: %s",
        toolchain.MISSING,
        toolchain.REMEDY,
    )


def _make_nothing(source: object, metadata: dict[str, Any]) -> bytes:
    metadata["has_device_binary"] = False
    _warn_of_missing_binary()
    return b""


def _list_vendor_stages(vendor: toolchain.Toolchain) -> list[tuple[str, Stage]]:
    """Triton keeps only its last stage as bytes, so the others are hexadecimal."""
    made: dict[str, bytes] = {}

    def compile_source(source: object, metadata: dict[str, Any]) -> None:
        if made:
            return
        entry, text = metadata["entry"], as_text(source)
        made["elf"] = (
            vendor.compile_elf(entry, text) if _wants_elf() or not vendor.assembler else b""
        )
        made["code"] = vendor.compile_instructions(entry, text) if vendor.assembler else made["elf"]
        metadata.update(has_device_binary=True, elf=made["elf"].hex())

    def make(stage: str, source: object, metadata: dict[str, Any]) -> str | bytes:
        compile_source(source, metadata)
        if stage == "rpuinstr":
            return "".join(f"{word:016x}\n" for (word,) in struct.iter_unpack("<Q", made["code"]))
        return made["elf"].hex() if stage == "rpuelf" else made["code"]

    names = ["rpuinstr"] * bool(vendor.assembler) + ["rpuelf"] * _wants_elf() + ["rpubin"]
    return [(name, functools.partial(make, name)) for name in names]


def assess(kernel: Any) -> Assessment:
    metadata = kernel.metadata
    reached = "rpubin" if metadata.has_device_binary else "source only"
    warnings = [f"{line}: fp32 is computed in fp16, from here on" for line in metadata.narrowed[:1]]
    return Assessment(reached, "vector memory", metadata.shared, chip.VECTOR_MEMORY_BYTES, warnings)


class RpuBackend(TileBackend):
    binary_name = "hostcode" if simulation.is_requested() else "rpubin"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "rpu")

    def hash(self) -> str:
        if simulation.is_requested():
            tools = simulator.digest()
        else:
            tools = f"{(vendor := toolchain.find()) and vendor.version}-{_wants_elf()}"
        return f"{digest_code('flagtree_rpu', _native.__name__)}-{tools}-{self.binary_ext}"

    def get_stages(self, options: Options) -> list[tuple[str, Stage]]:
        stages: list[tuple[str, Stage]] = [
            make_tile_stage(_native.lower, keep_barriers=True),
            ("rpuexec", _make_layer0),
            ("rpurc", _make_source),
        ]
        if simulation.is_requested():
            return [*stages, (self.binary_name, _make_host_code)]
        vendor = toolchain.find()
        return stages + (_list_vendor_stages(vendor) if vendor else [("rpubin", _make_nothing)])
