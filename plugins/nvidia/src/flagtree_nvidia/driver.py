"""Triton's CUDA driver, on our precompiled module instead of C that is built at run time."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from triton.backends.driver import GPUDriver

from flagtree.plugin import Driver, Probe
from flagtree.triton_compat import launching
from flagtree_nvidia import _native, chips, launcher, options, stock_backend

_StockDriver: Any = stock_backend.driver.CudaDriver

#: Triton's names for device properties, and the driver's numbers for them.
_PROPERTIES = {
    "max_shared_mem": 97, "max_num_regs": 12, "multiprocessor_count": 16, "warpSize": 10,
    "sm_clock_rate": 13, "mem_clock_rate": 36, "mem_bus_width": 37,
}  # fmt: skip
_CAPABILITY = (75, 76)


def _load_driver_library() -> None:
    _native.load_driver(os.path.join(stock_backend.libcuda_folder() or "", "libcuda.so.1"))


def probe() -> Probe:
    try:
        _load_driver_library()
        if not find_spec("torch"):
            count = _native.count_devices()
            return Probe(count > 0, f"the CUDA driver finds {count} GPUs")
    except RuntimeError as error:
        return Probe(False, str(error), "on a machine with an NVIDIA GPU, install its driver")

    # torch supplies the tensors, and can look without starting CUDA before a fork.
    import torch

    if torch.version.cuda is None:
        return Probe(
            False, f"torch {torch.__version__} lacks CUDA", "install a CUDA build of torch"
        )
    if not torch.cuda.is_available():
        return Probe(False, "torch finds no GPU", "check nvidia-smi and CUDA_VISIBLE_DEVICES")
    return Probe(True, f"torch finds {torch.cuda.device_count()} GPUs")


#: These serve stock's launcher, which only rare kernels use. They need a C compiler.
_STOCK_HELPERS = (
    "build_signature_metadata", "fill_tma_descriptor", "fill_tma_descriptor_im2col",
    "fill_tma_descriptor_tiled", "is_stream_capturing", "launch",
)  # fmt: skip
_build_stock_helpers = functools.cache(stock_backend.driver.CudaUtils)


class _Utils:
    get_current_device = staticmethod(_native.get_current_device)
    set_current_device = staticmethod(_native.set_current_device)
    load_binary = staticmethod(_native.load_binary)
    set_printf_fifo_size = staticmethod(_native.set_printf_fifo_size)
    cuOccupancyMaxActiveClusters = staticmethod(_native.count_active_clusters)

    @staticmethod
    def unload_module(module: object) -> None:
        # Triton asks the active driver, which need not be the one that loaded the module.
        if isinstance(module, int):
            _native.unload_module(module)

    @staticmethod
    def get_device_properties(device: int) -> dict[str, int]:
        return {
            name: _native.get_device_attribute(code, device) for name, code in _PROPERTIES.items()
        }

    @staticmethod
    def get_device_capability(device: int) -> tuple[int, ...]:
        return tuple(_native.get_device_attribute(part, device) for part in _CAPABILITY)

    @staticmethod
    def get_default_stream(device: int) -> int:
        return 0

    def __getattr__(self, name: str) -> Any:
        if name not in _STOCK_HELPERS:
            raise AttributeError(name)
        return getattr(_build_stock_helpers(), name)


class NvidiaDriver(Driver, _StockDriver):  # type: ignore[misc]
    get_current_device: Callable[[], int]

    def __init__(self) -> None:
        _load_driver_library()
        self.utils = _Utils()
        self.launcher_cls = launcher.make_launcher
        disabled = options.read_disabled()
        self.tunes_quickly = "autotune" not in disabled
        launching.extend()
        if "launch" not in disabled:
            launching.dispatch_natively(NvidiaDriver, _native.make_dispatcher)
        if find_spec("torch"):
            import torch

            GPUDriver.__init__(self)
            # The same, without a Python frame at each launch.
            self.get_current_device = getattr(torch._C, "_cuda_getDevice", self.get_current_device)
            return
        self.get_current_device = _Utils.get_current_device
        self.set_current_device = _Utils.set_current_device
        self.get_current_stream = _Utils.get_default_stream
        self.get_device_capability = _Utils.get_device_capability

    def get_device_name(self) -> str:
        return _native.get_device_name(self.get_current_device())

    def get_core_count(self) -> int:
        try:
            count = _native.get_device_attribute(
                _PROPERTIES["multiprocessor_count"], self.get_current_device()
            )
        except RuntimeError:
            count = 0
        return count or chips.core_count(self.get_device_name())
