"""The stages from TTIR to a binary."""

from __future__ import annotations

from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources

from flagtree import simulation
from flagtree.compiler import (
    Options,
    Stage,
    TileBackend,
    digest_code,
    make_tile_stage,
    run_passes,
)

from . import _native

SCRATCHPAD_BYTES = 256 << 10
#: The most elements of a tile in the scratchpad. Each is tried, until the kernel fits.
_SUB_TILE_SIZES = 4096, 1024, 256, 64


def target(chip: str = "") -> GPUTarget:
    return GPUTarget("acme", chip or "v1", 1)


def _list_passes(elements: int) -> str:
    return (
        "func.func(flagtree-widen-combiners,flagtree-prepare-sub-tiles,flagtree-trace-pointers,"
        f"flagtree-plan-sub-tiles{{elements={elements}}},flagtree-delay-loads,flagtree-carry-tiles),"
        f"flagtree-split-tiles{{elements={elements}}},canonicalize,cse,"
        "func.func(flagtree-acme-select-instructions,flagtree-acme-plan-memory)"
    )


def _make_chip_ir(tile_ir: object, metadata: dict[str, Any]) -> str:
    for elements in _SUB_TILE_SIZES:
        facts = dict(metadata)
        text = run_passes(_native.lower, tile_ir, _list_passes(elements), facts)
        if facts["scratchpad_bytes"] <= SCRATCHPAD_BYTES:
            metadata.update(facts)
            return text
    raise OutOfResources(facts["scratchpad_bytes"], SCRATCHPAD_BYTES, "scratchpad")


def _make_binary(chip_ir: object, metadata: dict[str, Any]) -> bytes:
    tile_ir = run_passes(_native.lower, chip_ir, "func.func(flagtree-acme-simulate)", {})
    code, metadata["shared"] = simulation.find_host().compile(tile_ir)
    return code


class Backend(TileBackend):
    binary_name = "hostcode"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return target.backend == "acme"

    def hash(self) -> str:
        """Must cover every tool that shapes the binary."""
        code = digest_code(__package__, _native.__name__)
        return f"{code}-{simulation.find_host().hash()}-{self.binary_ext}"

    def get_stages(self, options: Options) -> list[tuple[str, Stage]]:
        return [
            make_tile_stage(_native.lower, keep_barriers=True),
            ("chipir", _make_chip_ir),
            (self.binary_name, _make_binary),
        ]
