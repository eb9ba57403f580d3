"""Finds the device, and loads and launches kernels. For now the host does all three."""

from __future__ import annotations

from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree import launch, simulation
from flagtree.host import HostDriver
from flagtree.plugin import Probe

from . import compiler


def probe() -> Probe:
    # A simulated device is only used when FLAGTREE_BACKEND names it.
    return Probe(True, "simulated on the host", is_simulated=True)


class Driver(HostDriver):
    def __init__(self) -> None:
        self._host = simulation.find_host()
        self.utils = self._host.driver.utils

    def launcher_cls(self, source: Any, metadata: Any) -> launch.Launcher:
        launch.require_backend(metadata, "acme")
        return self._host.make_launcher(metadata.name, source.signature)

    def get_current_device(self) -> str:
        # Triton keys its caches by this, so no other backend may use it.
        return "acme"

    def get_current_target(self) -> GPUTarget:
        return compiler.target()

    def get_device_name(self) -> str:
        return "acme, simulated on the host"

    def get_core_count(self) -> int:
        return self._host.driver.get_core_count()
