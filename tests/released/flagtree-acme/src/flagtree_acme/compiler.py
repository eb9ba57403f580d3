"""The stages from TTIR to a binary."""

from __future__ import annotations

from typing import Any

from triton.backends.compiler import GPUTarget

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

from . import _native


def target(chip: str = "") -> GPUTarget:
    return GPUTarget("acme", chip or "v1", 1)


def _rewrite(tile_ir: object, metadata: dict[str, Any]) -> str:
    return run_passes(_native.lower, tile_ir, "flagtree-acme-double-by-adding", metadata)


def _make_binary(chip_ir: object, metadata: dict[str, Any]) -> bytes:
    code, metadata["shared"] = simulation.find_host().compile(as_text(chip_ir))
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
            make_tile_stage(_native.lower),
            ("chipir", _rewrite),
            (self.binary_name, _make_binary),
        ]
