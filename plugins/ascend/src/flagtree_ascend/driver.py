"""Loads and launches kernels through CANN's runtime, on the tensors and streams of torch_npu."""

from __future__ import annotations

import os
from abc import abstractmethod
from importlib import import_module
from typing import Any

from triton.backends.compiler import GPUTarget

from flagtree import BackendError, launch
from flagtree.plugin import is_on
from flagtree_ascend import _native, chips, compiler, reports

RUNTIME_LIBRARY = "libascendcl.so"
_QUEUE_SWITCH = "TRITON_ENABLE_TASKQUEUE"
_LOCK_WORD_BYTES = 8
#: More than the L2 cache of any of the chips.
_CACHE_FLUSH_BYTES = 256 << 20


class Binary:
    """A kernel's code. Loading it needs its metadata, which only the launcher gets.

    It stays loaded, as a launch that is still queued may need it.
    """

    def __init__(self, name: str, code: bytes) -> None:
        self.name, self.code = name, code
        self._handles: dict[int, int] = {}

    def load(self, device: int, is_mixed: bool) -> int:
        if device not in self._handles:
            self._handles[device] = _native.load_binary(self.name, self.code, is_mixed, device)
        return self._handles[device]


class AscendDriver(launch.TileDriver):
    """What a device and its simulation share."""

    def __init__(self) -> None:
        self.utils = launch.Utils(lambda name, code, _: Binary(name, code), self._describe)

    @abstractmethod
    def get_chip(self, device: Any) -> chips.Chip: ...

    @abstractmethod
    def make_native_launcher(self, signature: dict[Any, Any], metadata: Any) -> launch.Launcher: ...

    def list_needs(self, metadata: Any, threads: int | None = None) -> _native.Needs:
        """On a host with so many `threads`, blocks are only as many as there must be."""
        chip, is_mixed = self.get_chip(self.get_current_device()), metadata.mix_mode == "mix"
        cores = chip.cube_cores if is_mixed else chip.vector_cores
        blocks = min(cores, metadata.max_blocks)
        sharing = min(blocks, threads or blocks)
        return _native.Needs(
            is_mixed=is_mixed,
            max_blocks=blocks if getattr(metadata, "may_wait", True) else sharing,
            sharing_blocks=sharing,
            workspace_bytes=metadata.workspace_bytes,
            spill_bytes=metadata.spill_bytes,
            lock_bytes=metadata.lock_words * _LOCK_WORD_BYTES,
            written=metadata.written_arguments,
        )

    def launcher_cls(self, source: Any, metadata: Any) -> launch.Launcher:
        launch.require_backend(metadata, "npu")

        def make(signature: dict[Any, Any]) -> launch.Launcher:
            if not metadata.report_sites:
                return self.make_native_launcher(signature, metadata)
            native = self.make_native_launcher({**signature, "the report buffer": "*i64"}, metadata)
            return reports.add_buffer(native, metadata, self.get_active_torch_device())

        return launch.make_launcher(source.signature, make)

    def _describe(self, device: Any) -> dict[str, int]:
        chip = self.get_chip(device)
        return {
            **launch.describe_like_a_gpu(chips.MEMORY_BYTES["UB"], chip.vector_cores),
            "num_aicore": chip.cube_cores,
            "num_vectorcore": chip.vector_cores,
        }

    def get_current_target(self) -> GPUTarget:
        return chips.target(self.get_chip(self.get_current_device()).name)

    def get_core_count(self) -> int:
        return self.get_chip(self.get_current_device()).vector_cores


def requested_chip() -> str:
    """The chip that Huawei's own variable names, or nothing."""
    return os.environ.get("TRITON_ASCEND_ARCH", "").strip()


class NpuDriver(AscendDriver):
    def __init__(self) -> None:
        super().__init__()
        _native.load_runtime(RUNTIME_LIBRARY)
        self._torch_npu: Any = import_module("torch_npu")
        self._npu = self._torch_npu.npu
        self._chips: dict[int, chips.Chip] = {}
        streams = self._torch_npu._C
        # Asking for the stream in this way submits what is still in torch_npu's task queue.
        self._drain = streams._npu_getCurrentRawStream
        self._get_stream = getattr(streams, "_npu_getCurrentRawStreamNoWait", self._drain)
        is_wanted = not os.environ.get(_QUEUE_SWITCH, "").strip() or is_on(_QUEUE_SWITCH)
        self._has_queue = is_wanted and _native.has_task_queue()

    def get_chip(self, device: int) -> chips.Chip:
        if device not in self._chips:
            self._npu.init()
            name = chips.find(requested_chip() or _native.get_soc_name()).name
            self._chips[device] = chips.Chip(name, *_native.count_cores(device))
        return self._chips[device]

    def make_native_launcher(self, signature: dict[Any, Any], metadata: Any) -> launch.Launcher:
        if not metadata.has_device_binary:
            raise BackendError(f"the kernel {metadata.name!r} cannot run, as {compiler.NO_BINARY}")
        return _native.Launcher(
            signature,
            self.list_needs(metadata),
            self.get_active_torch_device(),
            device=self.get_current_device(),
            join_queue=self._join_queue,
            take_graph_memory=self._take_graph_memory,
        )

    def _join_queue(self, device: int, stream: int) -> bool:
        """torch_npu queues a task for the current stream of the current device."""
        is_current = self._has_queue and device == self.get_current_device()
        if is_current and stream == self._get_stream(device):
            return True
        self._drain(device)
        return False

    def _take_graph_memory(self, size: int) -> Any:
        if not self._npu.is_current_stream_capturing():
            return None
        import torch

        return torch.empty(size, dtype=torch.int8, device=self.get_active_torch_device())

    def get_current_device(self) -> int:
        return int(self._npu.current_device())

    def set_current_device(self, device: int) -> None:
        self._npu.set_device(device)

    def get_current_stream(self, device: int | None = None) -> int:
        place = self.get_current_device() if device is None else device
        return int(self._get_stream(place))

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("npu", self.get_current_device())

    def get_device_name(self) -> str:
        return self.get_chip(self.get_current_device()).name

    def get_device_interface(self) -> Any:
        return self._npu

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(
            _CACHE_FLUSH_BYTES, dtype=torch.int8, device=self.get_active_torch_device()
        )

    def clear_cache(self, cache: Any) -> None:
        cache.zero_()
