"""The stages from TTIR to a binary."""

from __future__ import annotations

import json
from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree import simulation
from flagtree.compiler import Options, Stage, TileBackend, as_text, digest_code

from . import _native


def target(chip: str = "") -> GPUTarget:
    return GPUTarget("acme", chip or "v1", 1)


def _make_tile_ir(ttir: object, metadata: dict[str, Any]) -> str:
    passes = "flagtree-lower-to-tile-ir,flagtree-acme-double-by-adding"
    text, facts = _native.lower(as_text(ttir), passes)
    metadata.update(json.loads(facts))
    return text


def _make_binary(tile_ir: object, metadata: dict[str, Any]) -> bytes:
    code, metadata["shared"] = simulation.find_host().compile(as_text(tile_ir))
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
        return [("tileir", _make_tile_ir), (self.binary_name, _make_binary)]
