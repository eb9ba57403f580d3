"""Looks for a board, and gives Triton the launcher."""

from __future__ import annotations

from triton.backends.compiler import GPUTarget

from flagtree import launch, simulation
from flagtree.host import HostDriver
from flagtree.plugin import Probe, is_serving_bundle
from flagtree_rpu import chip, launcher, simulator, toolchain


def probe() -> Probe:
    if simulation.is_requested():
        detail = f"simulated on the host, with {simulator.find_compiler()}"
        return Probe(True, detail, is_simulated=True)
    if not chip.is_present():
        remedy = "without a board, set FLAGTREE_BACKEND=rpu FLAGTREE_SIMULATE=1"
        return Probe(False, f"there is no {chip.DEVICE}", remedy)
    if not is_serving_bundle() and not toolchain.find():
        return Probe(False, toolchain.MISSING, toolchain.REMEDY)
    return Probe(True, f"a board, through {launcher.find_runner()}")


class RpuDriver(HostDriver):
    # Each launch loads its own code.
    utils = launch.Utils(
        lambda name, code, shared: code,
        lambda device: launch.describe_like_a_gpu(chip.VECTOR_MEMORY_BYTES, 1),
    )
    launcher_cls = staticmethod(launcher.make_launcher)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone.
        return "rpu"

    def get_current_target(self) -> GPUTarget:
        return chip.target()

    def get_device_name(self) -> str:
        return "Rhino RPU" + ", simulated on the host" * simulation.is_requested()

    def get_core_count(self) -> int:
        # A tensor is in the scratchpad of one core.
        return 1
