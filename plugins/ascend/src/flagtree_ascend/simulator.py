"""Runs on the host what bishengir-compile was given, from the argument buffer of a real launch."""

from __future__ import annotations

import functools
import struct
from typing import Any

from flagtree import launch, simulation
from flagtree.host import HostDriver
from flagtree_ascend import _native, chips, driver


class SimulatedDriver(HostDriver, driver.AscendDriver):
    def __init__(self) -> None:
        super().__init__()
        self._host = simulation.find_host()
        self._chip = chips.find(driver.requested_chip())

    def get_chip(self, device: object) -> chips.Chip:
        return self._chip

    def make_native_launcher(self, signature: dict[Any, Any], metadata: Any) -> launch.Launcher:
        own = "".join(
            "Q" if kind.startswith("*") or kind.endswith("64") else "I"
            for _, kind in launch.list_parameters(signature)
        )
        # The synchronisation address comes first, and the number of blocks last.
        layout = struct.Struct(f"@QQQ{own}Q4I")
        types = [{"Q": "u64", "I": "u32"}[code] for code in f"QQ{own}QIIII"]

        @functools.cache
        def load(binary: driver.Binary) -> simulation.HostKernel:
            return self._host.load(binary.name, binary.code, metadata.host_memory_bytes, types)

        def simulate(binary: driver.Binary, blocks: int, arguments: bytes) -> None:
            load(binary)(blocks, layout.unpack_from(arguments)[1:])

        # Programs may wait for each other, so every block must have a thread.
        needs = self.list_needs(metadata, most_blocks=self._host.driver.get_core_count())
        return _native.Launcher(signature, needs, self.get_active_torch_device(), simulate=simulate)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone.
        return "simulated Ascend"

    def get_device_name(self) -> str:
        return f"{self._chip.name}, simulated on the host"
