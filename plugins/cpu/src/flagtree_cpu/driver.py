"""Loads and launches kernels on the host. A launch returns when its programs have ended."""

from __future__ import annotations

import platform
import re
from pathlib import Path
from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree import BackendError, launch
from flagtree.host import HostDriver
from flagtree.plugin import Probe
from flagtree.triton_compat import launching
from flagtree_cpu import _native, inductor, instruction_sets

#: What the tiles of one program may take together. Each thread needs that much.
MAX_TILE_BYTES = 256 << 20


def _processor_name() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def probe() -> Probe:
    isa, threads = instruction_sets.host().name, _native.count_threads()
    return Probe(True, f"{_processor_name()}, {isa}, {threads} threads")


def _describe(device: object) -> dict[str, int]:
    return launch.describe_like_a_gpu(MAX_TILE_BYTES, _native.count_threads())


class CpuDriver(HostDriver):
    utils = launch.Utils(_native.Kernel, _describe)
    tunes_quickly = True
    make_monitor = _native.Monitor

    def __init__(self) -> None:
        launching.extend()
        launching.dispatch_natively(CpuDriver, _native.make_dispatcher)

    @staticmethod
    def launcher_cls(source: Any, metadata: Any) -> launch.Launcher:
        launch.require_backend(metadata, "cpu")
        if not instruction_sets.find(metadata.arch).runs_here():
            raise BackendError(
                f"the kernel {metadata.name!r} was compiled for {metadata.arch}, "
                "which this processor lacks"
            )
        inductor.shorten_autotuning()
        return launch.make_launcher(source.signature, _native.Launcher)

    def get_current_device(self) -> str:
        # Triton keys its in-memory caches by this alone, so it must not be a GPU's number.
        return "cpu"

    def get_current_target(self) -> GPUTarget:
        return instruction_sets.target()

    def get_device_name(self) -> str:
        return _processor_name()

    def get_core_count(self) -> int:
        return _native.count_threads()
