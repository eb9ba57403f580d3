"""Looks for a board, and gives Triton the launcher."""

from __future__ import annotations

from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree import BackendError, launch, simulation
from flagtree.host import HostDriver
from flagtree.plugin import Probe
from flagtree_rpu import compiler, launcher, simulator, toolchain


def probe() -> Probe:
    try:
        if simulation.is_requested():
            return Probe(
                True, f"simulated on the host, with {simulator.find_compiler()}", is_simulated=True
            )
        if not compiler.DEVICE.exists() and not compiler.is_on("TRITON_RPU_ACTIVE"):
            remedy = "without a board, set FLAGTREE_BACKEND=rpu FLAGTREE_SIMULATE=1"
            return Probe(False, f"there is no {compiler.DEVICE}", remedy)
        if not toolchain.find():
            return Probe(False, toolchain.MISSING, toolchain.REMEDY)
        return Probe(True, f"a board, through {launcher.find_runner()}")
    except BackendError as error:
        return Probe(False, str(error))


class _Utils:
    @staticmethod
    def load_binary(name: str, code: bytes, shared: int, device: object) -> tuple[Any, ...]:
        """The module, the function, registers, spills, and the most threads in a block."""
        return code, code, 1, 0, 1 << 30

    @staticmethod
    def unload_module(module: object) -> None:
        """Each launch loads its own."""

    @staticmethod
    def get_device_properties(device: object) -> dict[str, int]:
        return launch.describe_like_a_gpu(compiler.VECTOR_MEMORY_BYTES, 1)


class RpuDriver(HostDriver):
    utils = _Utils()
    launcher_cls = staticmethod(launcher.make_launcher)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone.
        return "rpu"

    def get_current_target(self) -> GPUTarget:
        return compiler.target()

    def get_device_name(self) -> str:
        return "Rhino RPU" + ", simulated on the host" * simulation.is_requested()

    def get_core_count(self) -> int:
        # A tensor is in the scratchpad of one core.
        return 1
