"""The driver under `flagtree run --as`. Kernels are compiled for the chip, and run on the host."""

from __future__ import annotations

from typing import Any

from triton.backends.driver import GPUDriver

from flagtree import launch
from flagtree.plugin import Probe
from flagtree.triton_compat import launching
from flagtree_nvidia import _native, chips, emulation
from flagtree_nvidia.driver import NvidiaDriver

_MOST_PROGRAMS = 2**31 - 1, 65535, 65535


def probe() -> Probe:
    return Probe(True, f"an emulated {emulation.get_properties().name}", is_simulated=True)


class _Utils:
    @staticmethod
    def load_binary(name: str, cubin: bytes, shared: int, device: int) -> tuple[Any, ...]:
        """The module, the function, registers, spills, and the most threads in a block."""
        registers, stack = _native.read_resources(cubin)
        warps = chips.count_resident_blocks(max(registers, 1), 1)
        return name, name, registers, stack // 4, min(warps * chips.WARP_SIZE, 1024)

    @staticmethod
    def unload_module(module: object) -> None:
        pass

    @staticmethod
    def get_device_properties(device: int) -> dict[str, int]:
        chip = emulation.get_properties()
        memory, cores = chip.shared_memory_per_block_optin, chip.multi_processor_count
        return launch.describe_like_a_gpu(memory, cores) | {"warpSize": chips.WARP_SIZE}


def _make_launcher(source: Any, metadata: Any) -> launch.Launcher:
    from flagtree.emulation.twins import Twin

    launch.require_backend(metadata, "cuda")
    twin = Twin(source, metadata)

    def run(*call: Any) -> None:
        if any(size > most for size, most in zip(call, _MOST_PROGRAMS, strict=False)):
            raise ValueError(f"the grid {call[:3]} exceeds a GPU's limits, {_MOST_PROGRAMS}")
        twin(*call)

    return run


class EmulatedDriver(NvidiaDriver):
    def __init__(self) -> None:
        self.utils: Any = _Utils()
        self.launcher_cls = _make_launcher
        launching.extend()
        GPUDriver.__init__(self)

    def get_device_name(self) -> str:
        return str(emulation.get_properties().name)

    def get_core_count(self) -> int:
        return int(emulation.get_properties().multi_processor_count)

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        pass
