"""Runs on the host what bishengir-compile was given, from the argument buffer of a real launch."""

from __future__ import annotations

import ctypes
import functools
import re
import struct
from collections.abc import Sequence
from typing import Any

from flagtree import LaunchError, launch, simulation
from flagtree.host import HostDriver
from flagtree_ascend import _native, chips, driver, reports

#: `flagtree-ascend-simulate` keeps each block's program at the start of such a line.
_LINE_BYTES = 64


def _name_program(message: str, workspace: int, grid: Sequence[int]) -> str:
    """The host names one of its own programs, which is a block here."""

    def translate(block: re.Match[str]) -> str:
        program = ctypes.c_int64.from_address(workspace + int(block[1]) * _LINE_BYTES).value
        return f"program {reports.locate_program(program, grid)})"

    return re.sub(r"program \((\d+), 0, 0\)\)$", translate, message)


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
            words = layout.unpack_from(arguments)[1:]
            try:
                load(binary)(blocks, words)
            except LaunchError as error:
                raise LaunchError(_name_program(str(error), words[1], words[-3:])) from None

        needs = self.list_needs(metadata, threads=self._host.driver.get_core_count())
        return _native.Launcher(signature, needs, self.get_active_torch_device(), simulate=simulate)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone.
        return "simulated Ascend"

    def get_device_name(self) -> str:
        return f"{self._chip.name}, simulated on the host"
