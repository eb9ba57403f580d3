"""Runs on the host what bishengir-compile was given, from the argument buffer of a real launch."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from typing import Any

from flagtree import launch, simulation
from flagtree_ascend import _native, chips, driver


def _flatten(types: Any) -> Iterator[str]:
    for each in types:
        yield from _flatten(each) if isinstance(each, tuple) else [each]


class SimulatedDriver(driver.AscendDriver):
    def __init__(self) -> None:
        super().__init__()
        self._host = simulation.find_host()
        self._chip = chips.find(driver.requested_chip())

    def get_chip(self, device: object) -> chips.Chip:
        return self._chip

    def make_native_launcher(self, signature: dict[Any, Any], metadata: Any) -> launch.Launcher:
        passed = [name for name in _flatten(signature.values()) if name != "constexpr"]
        own = "".join(
            "Q" if name.startswith("*") or name.endswith("64") else "I" for name in passed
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

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_name(self) -> str:
        return f"{self._chip.name}, simulated on the host"

    def get_active_torch_device(self) -> Any:
        return self._host.driver.get_active_torch_device()

    def get_device_interface(self) -> Any:
        return self._host.driver.get_device_interface()

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        pass
