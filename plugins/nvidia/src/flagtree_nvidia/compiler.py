"""Triton's own NVIDIA pipeline, with our passes at the end of its first stage."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

from flagtree import CompileError, triton_compat
from flagtree.compiler import digest_code, drop_foreign_options
from flagtree_nvidia import _native, chips, stock_faults, variants
from flagtree_nvidia.options import PASSES, NvidiaOptions, read_disabled

_log = logging.getLogger("flagtree")
_StockBackend: Any = triton_compat.stock_cuda()[0].CUDABackend
_HOPPER = 90


def _choose_passes(options: NvidiaOptions, capability: int) -> str:
    threads = f"threads={options.num_warps * options.num_ctas * chips.WARP_SIZE}"
    divisors = ",".join(map(str, options.argument_divisors or ()))
    is_ours = options.argument_divisors is not None
    is_alone = options.num_ctas == 1
    spelling = str(triton_compat.spells_descriptors_as_tensors()).lower()
    signs = f"checks-signs={is_ours and 'signs' not in options.disabled_passes}".lower()
    overrates = f"overrates-divisors={stock_faults.overrates_divisors()}".lower()
    passes = {
        "alignment": (
            f"specialize-alignment{{{threads} {signs} divisors={divisors}}}",
            bool(divisors),
        ),
        "tma": (
            f"use-tensor-maps{{spelled-as-tensor={spelling}}}",
            is_ours and is_alone and capability == _HOPPER and options.num_stages > 1,
        ),
        "full-tiles": (f"version-full-tiles{{{threads}}}", True),
        "selects": ("skip-full-selects", is_alone),
        "empty-loops": ("rule-out-empty-loops", is_ours and capability == _HOPPER),
        "division": ("divide-by-multiplying", is_ours),
        "pdl": (
            "overlap-launches",
            is_ours
            and capability >= _HOPPER
            and not (options.launch_pdl or options.launch_cooperative_grid),
        ),
        "repairs": (f"withhold-false-facts{{{signs} {overrates}}}", True),
    }
    return ",".join(
        f"flagtree-nvidia-{text}"
        for name, (text, applies) in passes.items()
        if applies and name not in options.disabled_passes
    )


class NvidiaBackend(_StockBackend):  # type: ignore[misc]
    def hash(self) -> str:
        return f"{super().hash()}-{digest_code('flagtree_nvidia', _native.__name__)}"

    def parse_options(self, options: dict[str, Any]) -> NvidiaOptions:
        drop_foreign_options(options, NvidiaOptions.__dataclass_fields__)
        disabled = read_disabled().union(options.get("disabled_passes", ()))
        divisors = options.get("argument_divisors")
        return NvidiaOptions(
            **vars(super().parse_options(options)),
            argument_divisors=None if divisors is None else tuple(divisors),
            disabled_passes=tuple(name for name in PASSES if name in disabled),
        )

    def specialize_options(
        self, options: NvidiaOptions, arguments: Sequence[int | None]
    ) -> NvidiaOptions:
        """For a launch with `arguments`: integers and addresses that may be specialised on."""
        if options.ir_override or getattr(options, "instrumentation_mode", ""):
            return options
        divisors = tuple(0 if each is None else variants.find_divisor(each) for each in arguments)
        return dataclasses.replace(options, argument_divisors=divisors)

    compile_for_launch = staticmethod(variants.compile_to_fit)

    @staticmethod
    def make_ttir(module: Any, metadata: dict[str, Any], options: Any, capability: int) -> Any:
        module = _StockBackend.make_ttir(module, metadata, options, capability)
        try:
            rewritten, plan = _native.rewrite(str(module), _choose_passes(options, capability))
        except CompileError as error:
            # An extension of Triton may add operations. Stock's module is right without us.
            _log.warning("flagtree: compiling a kernel without our passes: %s", error)
            return module
        # Later stages change some of the options that the metadata repeats.
        metadata["launch_plan"], metadata["launch_options"] = plan, vars(options)
        return triton_compat.parse_ttir(rewritten, like=module) if rewritten else module

    @staticmethod
    def make_ttgir(module: Any, metadata: dict[str, Any], options: Any, capability: int) -> Any:
        # Only the layouts that this stage chooses, in place, show the fault.
        ttir = "repairs" not in options.disabled_passes and str(module)
        module = _StockBackend.make_ttgir(module, metadata, options, capability)
        if ttir and stock_faults.reduces_wrong_lanes(module):
            halved, _ = _native.rewrite(ttir, "flagtree-nvidia-halve-reductions")
            module = triton_compat.parse_ttir(halved, like=module)
            return _StockBackend.make_ttgir(module, metadata, options, capability)
        return module
