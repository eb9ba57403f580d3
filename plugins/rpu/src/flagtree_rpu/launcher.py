"""A launch is one run of `launch_kernel_runner`, with a file for the storage of each tensor."""

from __future__ import annotations

import math
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flagtree import BackendError, LaunchError, launch, simulation
from flagtree_rpu import _native, compiler, simulator, toolchain

_RUNNER = "launch_kernel_runner"
_SCRATCHPAD_BYTES = (8 << 20) - 1024
_GREATEST_HALF, _LEAST_HALF = 65504.0, 2.0**-24
_FLOAT_FORMATS = {"fp16": "e", "fp32": "f", "fp64": "d"}


def find_runner() -> str:
    built = Path(_native.__file__).with_name(_RUNNER)
    runner = toolchain.find_program("RPU_LK_RUNNER", built, Path(_RUNNER))
    if not runner:
        raise BackendError(f"{_RUNNER} is missing: build it, and set RPU_LK_RUNNER to it")
    return runner


def _flatten(name: str, kind: Any) -> Iterator[tuple[str, str]]:
    if isinstance(kind, tuple):
        for index, member in enumerate(kind):
            yield from _flatten(f"{name}[{index}]", member)
    elif kind != "constexpr":
        yield name, kind


def _spell_float(name: str, kind: str, slot: int) -> str:
    # A kernel that uses any other kind has been refused.
    (number,) = struct.unpack_from(_FLOAT_FORMATS.get(kind, "e"), slot.to_bytes(8, "little"))
    if math.isfinite(number) and abs(number) > _GREATEST_HALF:
        raise OverflowError(f"argument {name!r} does not fit in fp16, in which the RPU computes")
    if 0 < abs(number) < _LEAST_HALF:
        number = math.copysign(_LEAST_HALF, number)
    return f"f16:{number!r}"


def _spell_integer(kind: str, slot: int) -> list[str]:
    return [f"u32:{slot >> shift & 0xFFFFFFFF}" for shift in (0, 32)[: 1 + kind.endswith("64")]]


class _Memory:
    """The storages of a launch. Tensors that share one share a buffer."""

    def __init__(self) -> None:
        self.storages: dict[int, Any] = {}
        self.written: set[int] = set()
        self.integers: dict[int, str] = {}

    def add(self, name: str, tensor: Any, is_written: bool, has_integers: bool) -> str:
        """Returns the runner's argument that points at `tensor`."""
        import torch

        storage = tensor.untyped_storage()
        key, offset = storage.data_ptr(), tensor.storage_offset() * tensor.element_size()
        self.storages[key] = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()
        if offset % 2:
            raise ValueError(
                f"argument {name!r} starts at an odd byte, which the RPU cannot address"
            )
        if is_written:
            self.written.add(key)
        if has_integers:
            self.integers[key] = name
        if key in self.written and key in self.integers:
            raise ValueError(
                f"the RPU cannot read integers from {self.integers[key]!r}, "
                "as the kernel writes its storage"
            )
        return f"at:{list(self.storages).index(key)}:{offset}"

    def save(self, folder: str) -> list[str]:
        total = sum(data.nbytes for data in self.storages.values())
        if total > _SCRATCHPAD_BYTES:
            raise ValueError(
                f"the storages of the tensors take {total} bytes, and the RPU's scratchpad "
                f"has {_SCRATCHPAD_BYTES}. A view takes all of its storage"
            )
        for index, data in enumerate(self.storages.values()):
            data.tofile(Path(folder, str(index)))
        return [f"hold:{data.nbytes}:{index}" for index, data in enumerate(self.storages.values())]

    def restore(self, folder: str) -> None:
        for index, (key, data) in enumerate(self.storages.items()):
            if key in self.written:
                memoryview(data)[:] = Path(folder, str(index)).read_bytes()


def _start_command(metadata: Any) -> list[str]:
    if simulation.is_requested():
        return [simulator.find_runner()]
    if not metadata.has_device_binary:
        raise BackendError(
            f"{metadata.name!r} cannot run: {toolchain.MISSING}. Remedy: {toolchain.REMEDY}"
        )
    return ["sudo", "-n"] * compiler.is_on("RPU_LK_SUDO") + [find_runner()]


def make_launcher(source: Any, metadata: Any) -> launch.Launcher:
    launch.require_backend(metadata, "rpu")

    def make(signature: dict[Any, Any]) -> launch.Launcher:
        parameters = [each for item in signature.items() for each in _flatten(*item)]

        def run(code: bytes, grid: list[int], slots: list[int], tensors: dict[int, Any]) -> None:
            memory, words, floats = _Memory(), [], []
            for index, ((name, kind), slot) in enumerate(zip(parameters, slots, strict=True)):
                if not kind.startswith("*"):
                    if "f" in kind:
                        floats.append(_spell_float(name, kind, slot))
                    else:
                        words += _spell_integer(kind, slot)
                elif slot in tensors:
                    uses = index in metadata.written, index in metadata.read_as_integers
                    words.append(memory.add(name, tensors[slot], *uses))
                else:
                    raise TypeError(
                        f"argument {name!r} must be a tensor: the RPU has its own addresses"
                    )
            words += [f"u32:{size}" for size in grid * metadata.takes_grid] + floats
            command = [*_start_command(metadata), "--grid", ",".join(map(str, grid)), "./program"]
            with tempfile.TemporaryDirectory() as folder:
                program = code if simulation.is_requested() else bytes.fromhex(metadata.elf)
                Path(folder, "program").write_bytes(program)
                # The runner wants an argument, even if the kernel has no parameter.
                buffers = memory.save(folder) or ["hold:0:program"]
                outcome = toolchain.run([*command, metadata.entry, *buffers, *words], folder)
                if outcome.status != 0:
                    failure = f"{_RUNNER} {outcome.failure}\n{outcome.output}".strip()
                    raise LaunchError(f"launching {metadata.name!r}: {failure}")
                memory.restore(folder)

        return _native.Launcher(signature, run)

    return launch.make_launcher(source.signature, make)
