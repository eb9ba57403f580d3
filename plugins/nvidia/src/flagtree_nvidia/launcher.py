"""Sets up the native launcher for one kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

from flagtree import launch, triton_compat
from flagtree_nvidia import _native, chips, stock_backend, variants

#: Triton numbers three element types as the device does, and the driver otherwise.
_DRIVER_DATA_TYPES = {8: 10, 9: 8, 10: 9}
_TF32 = 11


def _get_data_type(layout: dict[str, Any]) -> int:
    return int(_DRIVER_DATA_TYPES.get(layout["elem_type"], layout["elem_type"]))


def _complete_plan(plan: dict[str, Any], layouts: list[dict[str, Any]]) -> dict[str, Any]:
    """Gives the tensor maps that our passes added the layouts that Triton then chose."""
    remaining = iter(layouts)

    def complete(argument: dict[str, Any]) -> dict[str, Any]:
        if argument["kind"] != "tensor_map":
            return argument
        layout = next(remaining)
        rows, columns = layout["block_size"][-2:]
        chosen = {"data_type": _get_data_type(layout), "swizzle": layout["swizzle"]}
        return argument | chosen | {"box_rows": rows, "box_columns": columns}

    return plan | {"arguments": list(map(complete, plan.get("arguments", ())))}


def _encode_tensor_map(descriptor: Any, layout: dict[str, Any]) -> bytes:
    shape = list(descriptor.shape)
    if layout["fp4_padded"]:
        shape[-1] *= 2
    data_type = _TF32 if getattr(descriptor, "round_f32_to_tf32", False) else _get_data_type(layout)
    tensor = _native.Tensor(
        descriptor.base.data_ptr(), data_type, layout["elem_size"], shape, descriptor.strides,
        layout["swizzle"], descriptor.padding == "nan",
    )  # fmt: skip
    if not layout.get("is_im2col"):
        return tensor.encode_tiled(layout["block_size"])
    pixels, channels = layout["block_size"]
    corners = descriptor.pixel_box_lower_corner, descriptor.pixel_box_upper_corner
    steps = descriptor.element_strides or [1] * len(shape)
    return tensor.encode_im2col(pixels, channels, *corners, steps)


def _expand_to_tensor_map(layouts: Iterator[dict[str, Any]], type_name: str) -> launch.Expansion:
    layout, rank = next(layouts), launch.descriptor_rank(type_name)

    def values(descriptor: Any) -> tuple[Any, ...]:
        shape = stock_backend.tensor_map_shape(descriptor.shape, layout)
        return _encode_tensor_map(descriptor, layout), shape, descriptor.strides

    return launch.Expansion(("bytes", ("i32",) * rank, ("i64",) * rank), values)


def _with_scratch(native: launch.Launcher, metadata: Any) -> launch.Launcher:
    blocks_per_program = math.prod(stock_backend.cluster_shape(metadata))
    needs = (
        (
            triton_compat.allocate_scratch,
            metadata.global_scratch_size,
            metadata.global_scratch_align,
        ),
        (
            triton_compat.allocate_profile_scratch,
            metadata.profile_scratch_size,
            metadata.profile_scratch_align,
        ),
    )

    def run(x: int, y: int, z: int, stream: int, *rest: Any) -> None:
        blocks = x * y * z * blocks_per_program
        scratch = [
            allocate(blocks * size, alignment, stream) if size else None
            for allocate, size, alignment in needs
        ]
        native(x, y, z, stream, *rest, *scratch)

    return run


def make_launcher(source: Any, metadata: Any) -> launch.Launcher:
    launch.require_backend(metadata, "cuda")
    # Triton's race detector passes state of its own, and raw tensor maps are stock's objects.
    is_instrumented = "gsan" in getattr(metadata, "instrumentation_mode", "")
    if is_instrumented or "nvTmaDesc" in source.signature.values():
        stock: launch.Launcher = stock_backend.driver.CudaLauncher(source, metadata)
        return stock

    takes_scratch = variants.takes_scratch(metadata)
    signature = dict(source.signature)
    if takes_scratch:
        signature |= {"global scratch": "*i8", "profile scratch": "*i8"}
    # Before sm90, Triton turns descriptors into pointers and records no layouts.
    layouts = getattr(metadata, "tensordesc_meta", None) or []
    plan = getattr(metadata, "launch_plan", {})
    blocks = plan.get("blocks_per_program")
    make_native = functools.partial(
        functools.partial(variants.VariantLauncher, source, metadata) if plan else _native.Launcher,
        device=triton_compat.active_driver().get_current_device(),
        threads=metadata.num_warps * chips.WARP_SIZE,
        shared_bytes=metadata.shared,
        cluster=(blocks, 1, 1) if blocks else stock_backend.cluster_shape(metadata),
        cooperative=bool(metadata.launch_cooperative_grid),
        dependent=bool(metadata.launch_pdl),
        takes_scratch=takes_scratch,
        plan=_complete_plan(plan, layouts),
    )
    expand = (
        functools.partial(_expand_to_tensor_map, iter(layouts))
        if layouts
        else launch.expand_to_pointers
    )
    native = launch.make_launcher(signature, make_native, expand)
    return _with_scratch(native, metadata) if takes_scratch else native
