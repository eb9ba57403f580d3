"""`flagtree run --as ascend:CHIP`: `torch.npu` and `torch_npu`, with tensors on the host."""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flagtree.plugin import Emulation

_PACKAGES = Path(__file__).with_name("stand_ins")
_MEMORY_BYTES = 64 << 30


def describe(target: Any) -> Emulation:
    from flagtree import simulation
    from flagtree.plugin import Emulation
    from flagtree_ascend import chips

    simulation.find_host()
    environment = {
        "FLAGTREE_SIMULATE": "1",
        "TRITON_ASCEND_ARCH": target.arch,
        # Liger asks CANN's Python packages otherwise.
        "ASCEND_UB_CAPACITY_BITS": str(8 * chips.MEMORY_BYTES["UB"]),
    }
    return Emulation(_PACKAGES, environment)


def is_active() -> bool:
    return str(_PACKAGES) in sys.path


def _get_properties() -> SimpleNamespace:
    from flagtree_ascend import chips

    chip = chips.find(os.environ.get("TRITON_ASCEND_ARCH", ""))
    return SimpleNamespace(
        name=chip.name,
        total_memory=_MEMORY_BYTES,
        cube_core_num=chip.cube_cores,
        vector_core_num=chip.vector_cores,
        multi_processor_count=chip.vector_cores,
    )


@functools.cache
def install() -> ModuleType:
    """torch calls this as its import ends, through the entry point of the stand-in."""
    from flagtree import emulation

    npu = emulation.install("npu", _get_properties)
    # Programs set these, which only choose among the vendor's own kernels.
    settings = {name: SimpleNamespace(allow_hf32=False) for name in ("conv", "matmul")}
    vars(npu).update(settings, config=SimpleNamespace(allow_internal_format=False), utils=npu)
    vars(npu)["set_compile_mode"] = lambda **modes: None
    for name in ("ExternalEvent", "NPUGraph", "graph"):
        vars(npu)[name] = emulation.interface.refuse_calls(npu.__name__, name)
    return npu
