"""What the launchers of plugins share. The SDK's C++ packs everything but descriptors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import triton

from flagtree import BackendError, triton_compat
from flagtree.plugin import Driver

#: How many values Triton passes to a launcher before the kernel's own arguments.
LEADING_VALUES = 9

Launcher = Callable[..., None]


@dataclass(frozen=True)
class Expansion:
    """The plain arguments that stand for one argument: their types, and how to get them."""

    types: Any
    values: Callable[[Any], Any]


def descriptor_rank(type_name: str) -> int:
    """The rank of the tensor behind a type such as `tensordesc<fp16[64, 32]>`."""
    if explicit := re.search(r"input_rank=(\d+)", type_name):
        return int(explicit[1])
    return type_name.partition("]")[0].count(",") + 1


def expand_to_pointers(type_name: str) -> Expansion:
    """A descriptor in a kernel whose descriptors Triton has turned into pointer arithmetic."""
    rank, flags = descriptor_rank(type_name), triton_compat.descriptor_flags()
    sizes, strides = ("i32",) * rank, ("i64",) * rank

    def values(descriptor: Any) -> tuple[Any, ...]:
        layout = descriptor.shape, descriptor.strides
        return descriptor.base, *layout, [flag(descriptor) for flag in flags], *layout

    return Expansion(("*i8", strides, strides, ("i1",) * len(flags), sizes, strides), values)


def _expand(types: Any, expand_descriptor: Callable[[str], Expansion]) -> Expansion | None:
    if isinstance(types, str):
        return expand_descriptor(types) if types.startswith("tensordesc") else None
    members = [_expand(member, expand_descriptor) for member in types]
    if not any(members):
        return None

    def values(given: Any) -> list[Any]:
        pairs = zip(members, given, strict=True)
        return [member.values(value) if member else value for member, value in pairs]

    pairs = zip(members, types, strict=True)
    return Expansion(tuple(member.types if member else old for member, old in pairs), values)


def make_launcher(
    signature: Mapping[Any, Any],
    make_native: Callable[[dict[Any, Any]], Launcher],
    expand_descriptor: Callable[[str], Expansion] = expand_to_pointers,
) -> Launcher:
    """The native launcher itself, wrapped only if the signature has tensor descriptors."""
    expansion = _expand(tuple(signature.values()), expand_descriptor)
    if expansion is None:
        return make_native(dict(signature))
    native = make_native(dict(zip(signature, expansion.types, strict=True)))
    return lambda *call: native(*call[:LEADING_VALUES], *expansion.values(call[LEADING_VALUES:]))


def require_backend(metadata: Any, backend: str) -> None:
    """Refuses a kernel that was compiled for another backend than the active one."""
    if metadata.target.backend != backend:
        raise BackendError(
            f"the kernel {metadata.name!r} was compiled for {metadata.target.backend!r}, "
            f"but the active backend runs {backend!r} kernels"
        )


def list_parameters(signature: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    """The name and type of each value that a launch passes, members of tuples included."""
    for name, kind in signature.items():
        if isinstance(kind, tuple):
            yield from list_parameters({f"{name}[{i}]": each for i, each in enumerate(kind)})
        elif kind != "constexpr":
            yield name, kind


@dataclass(frozen=True)
class Utils:
    """A driver's `utils`, for a chip without warps."""

    #: From a kernel's name, code and bytes of memory, makes what its launcher gets as the function.
    load: Callable[[str, bytes, int], object]
    get_device_properties: Callable[[Any], dict[str, int]]

    def load_binary(self, name: str, code: bytes, shared: int, device: object) -> tuple[Any, ...]:
        """The module, the function, registers, spills, and the most threads in a block."""
        function = self.load(name, code, shared)
        return function, function, 1, 0, 1 << 30

    def unload_module(self, module: object) -> None:
        """What `load` has made frees itself, or stays."""


def describe_like_a_gpu(memory_bytes: int, cores: int) -> dict[str, int]:
    """The device properties that programs written for GPUs read, and size their grids by."""
    return {
        "max_shared_mem": memory_bytes,
        "multiprocessor_count": cores,
        "max_num_regs": 65536,
        "warpSize": 1,
        **dict.fromkeys(("sm_clock_rate", "mem_clock_rate", "mem_bus_width"), 0),
    }


class TileDriver(Driver):
    """What Triton asks of every driver, for one that has no stock driver to inherit it from."""

    #: Launch options that do not change the code, so that an autotuner need not try their values.
    ignored_options: tuple[str, ...] = ("maxnreg", "num_ctas", "num_stages", "num_warps")

    def map_python_to_cpp_type(self, ty: str) -> str:
        return name_cpp_type(ty)

    def get_benchmarker(self) -> Any:
        return triton.testing.do_bench


def name_cpp_type(type_name: str) -> str:
    if type_name.startswith("*"):
        return "void*"
    if integer := re.fullmatch(r"([iu])(\d+)", type_name):
        return f"{'u' * (integer[1] == 'u')}int{max(int(integer[2]), 8)}_t"
    return "double"
