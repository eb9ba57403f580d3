"""One way to compile a kernel, from stock's TTIR to a cubin."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from flagtree import triton_compat
from flagtree_nvidia import _native, passes, stock_backend, stock_faults, stock_pipeline
from flagtree_nvidia.options import NvidiaOptions

_StockBackend: Any = stock_backend.compiler.CUDABackend


class NotScheduled(Exception):
    """The schedule was declined, so the TTIR that was prepared for it must not be used."""


@dataclass
class Stage:
    """What a stage was given, as text, what it made, and what it added to the metadata."""

    given: str
    made: Any
    metadata: dict[str, Any]


@dataclass
class Build:
    target: Any
    #: After stock's passes on TTIR. It is never changed.
    source: Any
    source_text: str
    options: NvidiaOptions
    capability: int
    #: Settings of passes, by their names, in place of the defaults.
    limits: dict[str, dict[str, int]] = field(default_factory=dict)
    #: Remarks on how this build was chosen.
    notes: tuple[dict[str, str], ...] = ()
    #: Whether the kernel may have operations that we do not know. It then takes no speed-ups.
    is_foreign: bool = False
    facts: dict[str, Any] = field(default_factory=dict, init=False)
    stages: dict[str, Stage] = field(default_factory=dict, init=False)

    def without(self, *names: str) -> Build:
        return self.with_options(disabled_passes=(*self.options.disabled_passes, *names))

    def with_options(self, **changes: Any) -> Build:
        return dataclasses.replace(self, options=self.options.replace(**changes))

    def with_limits(self, name: str, **changes: int) -> Build:
        settings = self.limits.get(name, {}) | changes
        return dataclasses.replace(self, limits=self.limits | {name: settings})

    @cached_property
    def ttir(self) -> str:
        """Empty if our passes leave stock's as it is."""
        pipeline = passes.list_ttir_passes(self.options, self.capability, self.limits)
        return self._rewrite_ttir(self.source_text, pipeline, self.facts)

    def _rewrite_ttir(self, text: str, pipeline: str, facts: dict[str, Any]) -> str:
        def rewrite_generic(given: str, name: str) -> str:
            generic = stock_pipeline.print_generic(self.parse(given))
            return str(self.parse(_native.rewrite_ttgir(generic, passes.spell(name))[0]))

        if not self.is_foreign:
            return passes.rewrite(_native.rewrite_ttir, text, pipeline, facts)
        known = rewrite_generic(text, "hide-unknown")
        rewritten = passes.rewrite(_native.rewrite_ttir, known, pipeline, facts)
        return rewritten and rewrite_generic(rewritten, "restore-unknown")

    @property
    def rewrites(self) -> list[str]:
        return list(self.facts.get("rewrites", ())) if self.source_text and self.ttir else []

    def choose_warps(self) -> Build:
        """The same, with the number of warps that suits the kernel's dots."""
        is_open = self.options.takes_hints and self.options.num_warps == 4
        if not (is_open and self.capability == passes.HOPPER and "tt.dot " in self.source_text):
            return self
        facts: dict[str, Any] = {}
        passes.rewrite(_native.rewrite_ttir, self.source_text, passes.spell("choose-warps"), facts)
        if "num_warps" not in facts or self.options.num_ctas > 1 or self.options.maxnreg:
            return self
        chosen = self.with_options(num_warps=facts["num_warps"])
        return dataclasses.replace(chosen, notes=(*self.notes, *facts["remarks"]))

    def noting(self, *remarks: dict[str, str]) -> Build:
        """Adds remarks in place, so that no stage runs again."""
        self.notes += remarks
        return self

    def parse(self, text: str) -> Any:
        return triton_compat.parse_ttir(text, like=self.source)

    def _schedule(self, text: str) -> str:
        settings = {
            "new_spelling": triton_compat.release() >= (3, 7),
            **self.limits.get("schedule", {}),
        }
        if not self.options.takes_hints:
            settings["given_stages"] = self.options.num_stages
        pipeline = passes.spell("specialize-warps", **settings)
        return passes.rewrite(_native.rewrite_ttgir, text, pipeline, self.facts)

    def _lower(self, module: Any, metadata: dict[str, Any]) -> Any:
        if "schedule" not in self.rewrites:
            return _StockBackend.make_ttgir(module, metadata, self.options, self.capability)
        module = stock_pipeline.lower_around(module, self.options, self.capability, self._schedule)
        if module is None:
            raise NotScheduled
        metadata["tensordesc_meta"] = module.get_tensordesc_metadata()
        return module

    def make_ttgir(self, module: Any, metadata: dict[str, Any]) -> Any:
        # Only the layouts that this stage chooses, in place, show the fault.
        ttir = "repairs" not in self.options.disabled_passes and str(module)
        module = self._lower(module, metadata)
        if ttir and stock_faults.reduces_wrong_lanes(module):
            halved = self._rewrite_ttir(ttir, passes.spell("halve-reductions"), {})
            return self._lower(self.parse(halved), metadata)
        return module

    def finish(self) -> Build:
        """Runs every later stage, and keeps the results."""
        if self.stages:
            return self
        given = self.ttir or self.source_text
        metadata: dict[str, Any] = {}
        module = self.make_ttgir(self.parse(given), metadata)
        self.stages["ttgir"] = Stage(given, str(module), dict(metadata))
        backend, arch = _StockBackend(self.target), self.target.arch
        llir = backend.make_llir(module, metadata, self.options, self.capability)
        self.stages["llir"] = Stage("", llir, dict(metadata))
        ptx = backend.make_ptx(llir, metadata, self.options, arch)
        self.stages["ptx"] = Stage(llir, ptx, dict(metadata))
        cubin, said = stock_pipeline.assemble(backend, ptx, metadata, self.options, arch)
        self.stages["cubin"] = Stage(ptx, cubin, metadata)
        self.facts["is_serialized"] = "wgmma.mma_async instructions are serialized" in said
        return self

    @property
    def shared_bytes(self) -> int:
        return int(self.finish().stages["llir"].metadata["shared"])

    @property
    def registers(self) -> int:
        return _native.read_resources(self.finish().stages["cubin"].made)[0]

    @property
    def spilled_bytes(self) -> int:
        return _native.read_resources(self.finish().stages["cubin"].made)[1]
