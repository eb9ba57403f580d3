"""For plugins whose tensors are the host's, and whose launches return when they have ended."""

from __future__ import annotations

import time
from typing import Any

from flagtree import launch


class _Timing:
    """As much of `torch.cuda` as `triton.testing.do_bench` needs."""

    class Event:
        def __init__(self, enable_timing: bool = True) -> None:
            self.seconds = 0.0

        def record(self) -> None:
            self.seconds = time.perf_counter()

        def elapsed_time(self, end: _Timing.Event) -> float:
            return (end.seconds - self.seconds) * 1000

    @staticmethod
    def synchronize() -> None:
        pass


class HostDriver(launch.TileDriver):
    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> type[_Timing]:
        return _Timing

    def get_empty_cache_for_benchmark(self) -> None:
        """Flushing a CPU's caches takes far longer than most kernels, so timings are warm."""

    def clear_cache(self, cache: None) -> None:
        pass
