"""Triton's own NVIDIA pipeline, with our passes at the end of its first stage."""

from __future__ import annotations

import logging
from typing import Any

from flagtree import CompileError, triton_compat
from flagtree.compiler import digest_code, drop_foreign_options
from flagtree_nvidia import _native, chips

_log = logging.getLogger("flagtree")
_stock, _ = triton_compat.stock_cuda()
_StockBackend: Any = _stock.CUDABackend


class NvidiaBackend(_StockBackend):  # type: ignore[misc]
    def hash(self) -> str:
        return f"{super().hash()}-{digest_code('flagtree_nvidia', _native.__name__)}"

    def parse_options(self, options: dict[str, Any]) -> Any:
        drop_foreign_options(options, _stock.CUDAOptions.__dataclass_fields__)
        return super().parse_options(options)

    @staticmethod
    def make_ttir(module: Any, metadata: dict[str, Any], options: Any, capability: int) -> Any:
        module = _StockBackend.make_ttir(module, metadata, options, capability)
        threads = options.num_warps * options.num_ctas * chips.WARP_SIZE
        pipeline = f"flagtree-nvidia-version-full-tiles{{threads={threads}}}"
        try:
            rewritten = _native.rewrite(str(module), pipeline)
        except CompileError as error:
            # An extension of Triton may add operations. Stock's module is right without us.
            _log.warning("flagtree: compiling a kernel without our passes: %s", error)
            rewritten = ""
        return triton_compat.parse_ttir(rewritten, like=module) if rewritten else module
