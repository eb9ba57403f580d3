"""Triton's own NVIDIA pipeline, with our passes at the end of its first stage."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

from flagtree import CompileError, triton_compat
from flagtree.compiler import digest_code, drop_foreign_options, run_passes
from flagtree.triton_compat import wide_offsets
from flagtree_nvidia import _native, bundling, emulation, passes, stock_backend, variants, weighing
from flagtree_nvidia.builds import Build
from flagtree_nvidia.options import PASSES, SPEEDUPS, NvidiaOptions, read_disabled

_log = logging.getLogger("flagtree")
_StockBackend: Any = stock_backend.compiler.CUDABackend


class NvidiaBackend(_StockBackend):  # type: ignore[misc]
    """Triton makes one for each compilation.

    To weigh our rewrites, the first stage may run all the others. Each later one then returns
    that result, unless the program has changed or overridden its input.
    """

    _build: Build | None = None

    def hash(self) -> str:
        # Stock's method keeps its instance alive, and this one holds modules.
        stock = _StockBackend(self.target).hash()
        code = digest_code("flagtree_nvidia", _native.__name__)
        # An autotuner's stored choices are keyed by this, and emulated ones mean nothing.
        return f"{stock}-{code}-{emulation.get_capability()}"

    def parse_options(self, options: dict[str, Any]) -> NvidiaOptions:
        drop_foreign_options(options, NvidiaOptions.__dataclass_fields__)
        disabled = read_disabled().union(options.get("disabled_passes", ()))
        divisors = options.get("argument_divisors")
        return NvidiaOptions(
            **vars(super().parse_options(options)),
            argument_divisors=None if divisors is None else tuple(divisors),
            argument_sizes=tuple(options.get("argument_sizes", ())),
            disabled_passes=tuple(name for name in PASSES if name in disabled),
            is_autotuned=options.get("is_autotuned", True),
            may_add_warps=options.get("may_add_warps", triton_compat.is_inductor_running()),
        )

    def specialize_options(
        self, options: NvidiaOptions, arguments: Sequence[int | None]
    ) -> NvidiaOptions:
        """For a launch with `arguments`: integers and addresses that may be specialised on."""
        if options.ir_override or getattr(options, "instrumentation_mode", ""):
            return options
        divisors = tuple(0 if each is None else variants.find_divisor(each) for each in arguments)
        is_autotuned = triton_compat.is_autotuner_running() or triton_compat.is_inductor_running()
        return options.replace(
            argument_divisors=divisors,
            argument_sizes=tuple(map(_round_size, arguments)),
            is_autotuned=is_autotuned,
            may_add_warps=True,
        )

    @property
    def launches_for_inductor(self) -> bool:
        return self.target.arch == passes.HOPPER and "templates" not in read_disabled()

    compile_for_launch = staticmethod(variants.compile_to_fit)
    warm_up = staticmethod(variants.warm_up)
    unkeyed_options = bundling.UNKEYED_OPTIONS
    list_offers = staticmethod(bundling.list_offers)
    list_needs = staticmethod(bundling.list_needs)
    generalize_options = staticmethod(bundling.generalize_options)

    def make_ttir(
        self, module: Any, metadata: dict[str, Any], options: Any, capability: int
    ) -> Any:
        if "repairs" in options.disabled_passes:
            module = _StockBackend.make_ttir(module, metadata, options, capability)
        else:
            module = triton_compat.simplify_ttir(module, capability >= passes.HOPPER)
            module = _widen_offsets(module, metadata)
        build = _choose_build(Build(self.target, module, str(module), options, capability))
        if build is None:
            return module
        self._build = build
        metadata["launch_plan"] = passes.make_plan(build.facts)
        earlier = metadata.get("remarks", ())
        metadata["remarks"] = [*earlier, *build.facts.get("remarks", ()), *build.notes]
        # Later stages change some of the options that the metadata repeats.
        metadata["launch_options"] = vars(options)
        metadata.update(num_warps=build.options.num_warps, num_stages=build.options.num_stages)
        return self._hand_over("ttgir", build.parse(build.ttir) if build.ttir else module)

    def _hand_over(self, stage: str, module: Any) -> Any:
        """Notes the text by which `stage` will know `module`."""
        if self._build and stage in self._build.stages:
            self._build.stages[stage].given = str(module)
        return module

    def _recall(self, name: str, given: object, metadata: dict[str, Any]) -> Any:
        stage = self._build.stages.get(name) if self._build else None
        if stage is None or stage.given != str(given):
            return None
        metadata.update(stage.metadata)
        return stage.made

    def make_ttgir(
        self, module: Any, metadata: dict[str, Any], options: Any, capability: int
    ) -> Any:
        build = self._build or Build(self.target, module, "", options, capability)
        if text := self._recall("ttgir", module, metadata):
            return self._hand_over("llir", build.parse(text))
        return build.make_ttgir(module, metadata)

    def make_llir(self, module: Any, metadata: dict[str, Any], *settings: Any) -> Any:
        known = self._recall("llir", module, metadata)
        return known or super().make_llir(module, metadata, *settings)

    def make_ptx(self, llir: str, metadata: dict[str, Any], *settings: Any) -> Any:
        return self._recall("ptx", llir, metadata) or super().make_ptx(llir, metadata, *settings)

    def make_cubin(self, ptx: str, metadata: dict[str, Any], *settings: Any) -> Any:
        known = self._recall("cubin", ptx, metadata)
        cubin = known or super().make_cubin(ptx, metadata, *settings)
        metadata["remarks"] = [*metadata.get("remarks", ()), _describe_resources(cubin)]
        return cubin


def _round_size(number: int | None) -> int:
    """Down to a power of two, as it enters the cache's key. An address counts as 0."""
    if number is None:
        return -1
    return 1 << number.bit_length() >> 1 if 0 < number < 1 << 31 else 0


def _widen_offsets(module: Any, metadata: dict[str, Any]) -> Any:
    """Core marks the arguments only for a launch with a large tensor."""
    if wide_offsets.PLACE_MARK not in (text := str(module)):
        return module
    try:
        text = run_passes(_native.run_passes, text, "flagtree-widen-offsets", metadata)
    except CompileError as error:
        _log.warning("flagtree: 32-bit offsets into a large tensor are not checked: %s", error)
        return module
    return triton_compat.parse_ttir(text, like=module)


def _choose_build(build: Build) -> Build | None:
    """None if not even our repairs can read the kernel."""
    try:
        chosen = weighing.choose(build)
        _ = chosen.ttir
    except CompileError as error:
        # An extension of Triton, such as Proton, may add operations.
        chosen = dataclasses.replace(build.without(*SPEEDUPS), is_foreign=True)
        try:
            _ = chosen.ttir
        except (CompileError, RuntimeError):
            _log.warning("flagtree: compiling a kernel without our speed-ups or repairs: %s", error)
            return None
        _log.warning("flagtree: compiling a kernel without our speed-ups: %s", error)
    return chosen


def _describe_resources(cubin: bytes) -> dict[str, str]:
    registers, stack = _native.read_resources(cubin)
    if not stack:
        return passes.make_remark("registers", "done", f"{registers} a thread, with no spills")
    return passes.make_remark(
        "spill", "done", f"beside {registers} registers, a thread keeps {stack} bytes in memory",
        "use smaller blocks or more warps",
    )  # fmt: skip
