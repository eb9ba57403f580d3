"""Triton's own NVIDIA backend, and how its releases differ in what a launch takes."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from triton import knobs

from flagtree import triton_compat

compiler: Any = import_module("triton.backends.nvidia.compiler")
driver: Any = import_module("triton.backends.nvidia.driver")


def libcuda_folder() -> str | None:
    """Where `TRITON_LIBCUDA_PATH` says that the CUDA driver library is."""
    folder: str | None = knobs.nvidia.libcuda_path
    return folder


def tensor_map_shape(shape: list[int], layout: dict[str, Any]) -> list[int]:
    """The shape that a kernel gets beside a tensor map. Before 3.7 it counts padded fp4 values."""
    if layout["fp4_padded"] and triton_compat.release() < (3, 7):
        return [*shape[:-1], shape[-1] * 2]
    return shape


def cluster_shape(metadata: Any) -> tuple[int, ...]:
    if triton_compat.release() < (3, 6) and metadata.num_ctas != 1:
        return tuple(metadata.cluster_dims)
    return metadata.num_ctas, 1, 1
