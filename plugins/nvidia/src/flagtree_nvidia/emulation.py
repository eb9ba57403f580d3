"""`flagtree run --as nvidia:CHIP`: `torch.cuda`, with tensors on the host."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from flagtree.plugin import Emulation

_PACKAGES = Path(__file__).with_name("stand_ins")
_VARIABLE = "FLAGTREE_NVIDIA_EMULATED"
#: A typical product of each compute capability: its name, multiprocessors, GiB, and MiB of L2.
_PRODUCTS = {
    70: ("Tesla V100-SXM2-32GB", 80, 32, 6),
    72: ("Xavier", 8, 32, 1),
    75: ("Tesla T4", 40, 16, 4),
    80: ("NVIDIA A100-SXM4-80GB", 108, 80, 40),
    86: ("NVIDIA A10", 72, 24, 6),
    87: ("Orin", 16, 64, 4),
    89: ("NVIDIA L40S", 142, 48, 96),
    90: ("NVIDIA H100 80GB HBM3", 132, 80, 50),
    100: ("NVIDIA B200", 148, 180, 126),
    101: ("NVIDIA Thor", 20, 128, 32),
    103: ("NVIDIA B300", 148, 270, 126),
    110: ("NVIDIA Thor", 20, 128, 32),
    120: ("NVIDIA GeForce RTX 5090", 170, 32, 96),
    121: ("NVIDIA GB10", 48, 128, 24),
}
_GRAPHS = "CUDAGraph", "graph", "graph_pool_handle", "make_graphed_callables"


def describe(target: Any) -> Emulation:
    from flagtree import simulation
    from flagtree.plugin import Emulation

    simulation.find_host()
    environment = {
        _VARIABLE: str(target.arch),
        # Nothing may reach a real GPU.
        "CUDA_VISIBLE_DEVICES": "",
        # Its code for a GPU calls CUDA from C++.
        "TORCH_COMPILE_DISABLE": "1",
    }
    return Emulation(_PACKAGES, environment)


def get_capability() -> int:
    """That of the emulated chip, or 0."""
    return int(os.environ.get(_VARIABLE) or 0)


def get_properties() -> SimpleNamespace:
    from flagtree_nvidia import chips

    capability = get_capability()
    name, cores, memory, cache = _PRODUCTS[capability]
    shared = chips.CAPABILITIES[capability] << 10
    return SimpleNamespace(
        name=name,
        major=capability // 10,
        minor=capability % 10,
        multi_processor_count=cores,
        total_memory=memory << 30,
        L2_cache_size=cache << 20,
        warp_size=chips.WARP_SIZE,
        regs_per_multiprocessor=64 << 10,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048 if capability in (70, 72, 80, 90, 100, 103) else 1536,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=shared,
        shared_memory_per_multiprocessor=shared + 1024 * (capability >= 80),
        is_integrated=0,
        is_multi_gpu_board=0,
        gcnArchName=name,
        uuid="00000000-0000-0000-0000-000000000000",
    )


def _refuse_start() -> NoReturn:
    raise NotImplementedError("flagtree run does not emulate this call, which needs CUDA itself")


@functools.cache
def install() -> None:
    """torch calls this as its import ends, through the entry point of the stand-in."""
    import torch

    from flagtree import emulation, triton_compat
    from flagtree_nvidia import emulated_libraries

    capability = divmod(get_capability(), 10)
    emulation.install("cuda", get_properties)
    emulated_libraries.install(get_properties())
    vars(torch.cuda).update(
        {name: emulation.interface.refuse_calls("torch.cuda", name) for name in _GRAPHS},
        _lazy_init=_refuse_start,
        memory_summary=lambda *given, **named: "The host's allocator keeps no figures.",
        memory_snapshot=lambda *given, **named: [],
        get_arch_list=lambda: [f"sm_{get_capability()}"],
        get_device_capability=lambda device=None: capability,
        is_bf16_supported=lambda including_emulation=True: (
            including_emulation or capability >= (8,)
        ),
    )
    for name in ("mark", "range_pop", "range_push"):
        setattr(torch.cuda.nvtx, name, lambda *message: 0)
    # Nothing is compiled, which torch would take for a failure to make one graph.
    triton_compat.wrap(
        torch, "compile", lambda stock, /, *given, fullgraph=False, **named: stock(*given, **named)
    )
    torch._C._cuda_getCurrentRawStream = lambda device: 0
    torch.version.cuda = torch.version.cuda or "13.0"
