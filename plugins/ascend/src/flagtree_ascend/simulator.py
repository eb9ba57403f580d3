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
from flagtree_ascend import _native, chips, driver, emulation, reports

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
        own = {
            str(index): "u64" if kind.startswith("*") or kind.endswith("64") else "u32"
            for index, (_, kind) in enumerate(launch.list_parameters(signature))
        }
        slots = {"sync": "u64", **_native.ARGUMENTS_BEFORE, **own, **_native.ARGUMENTS_AFTER}
        layout = struct.Struct("".join({"u64": "Q", "u32": "I"}[kind] for kind in slots.values()))
        # The host has no use for the first, and passes the number of blocks as its own grid.
        passed = [name for name in slots if not name.startswith(("sync", "blocks"))]

        @functools.cache
        def load(binary: driver.Binary) -> simulation.HostKernel:
            types = [slots[name] for name in passed]
            return self._host.load(binary.name, binary.code, metadata.host_memory_bytes, types)

        def simulate(binary: driver.Binary, blocks: int, arguments: bytes) -> None:
            values = dict(zip(slots, layout.unpack_from(arguments), strict=True))
            try:
                load(binary)(blocks, [values[name] for name in passed])
            except LaunchError as error:
                grid = [values[f"grid_{axis}"] for axis in "xyz"]
                raise LaunchError(_name_program(str(error), values["workspace"], grid)) from None

        needs = self.list_needs(metadata, threads=self._host.driver.get_core_count())
        return _native.Launcher(signature, needs, self.get_active_torch_device(), simulate=simulate)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone.
        return "simulated Ascend"

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("npu", 0) if emulation.is_active() else torch.device("cpu")

    def get_device_name(self) -> str:
        return f"{self._chip.name}, simulated on the host"
