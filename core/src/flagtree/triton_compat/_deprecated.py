"""Kept only for released plugins, which read these from `flagtree.triton_compat`.

They serve one chip, whose plugin now has its own. They go with version 1 of the plugin interface.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from flagtree.triton_compat.releases import release


def tensor_map_shape(shape: list[int], layout: dict[str, Any]) -> list[int]:
    """The shape that a kernel gets beside a tensor map. Before 3.7 it counts padded fp4 values."""
    return [*shape[:-1], shape[-1] * 2] if layout["fp4_padded"] and release() < (3, 7) else shape


def cluster_shape(metadata: Any) -> tuple[int, ...]:
    if release() < (3, 6) and metadata.num_ctas != 1:
        return tuple(metadata.cluster_dims)
    return metadata.num_ctas, 1, 1


def stock_cuda() -> tuple[ModuleType, ModuleType]:
    """The modules of the stock NVIDIA backend: its compiler and its driver."""
    package = "triton.backends.nvidia"
    return import_module(f"{package}.compiler"), import_module(f"{package}.driver")


def libcuda_folder() -> str | None:
    """Where `TRITON_LIBCUDA_PATH` says that the CUDA driver library is."""
    folder: str | None = import_module("triton.knobs").nvidia.libcuda_path
    return folder
