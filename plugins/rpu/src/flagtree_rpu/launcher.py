"""A launch is one run of `launch_kernel_runner`, with a file for the storage of each tensor."""

from __future__ import annotations

import math
import os
import shutil
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flagtree import BackendError, LaunchError, launch, simulation
from flagtree.plugin import is_on
from flagtree_rpu import _native, chip, simulator, toolchain
from flagtree_rpu.memory import Memory

_GREATEST_HALF, _LEAST_HALF = 65504.0, 2.0**-24
_FLOAT_FORMATS = {"fp16": "e", "fp32": "f", "fp64": "d"}


def find_runner() -> str:
    built = Path(_native.__file__).with_name(toolchain.RUNNER)
    runner = toolchain.find_program("RPU_LK_RUNNER", built, Path(toolchain.RUNNER))
    if not runner:
        raise BackendError(f"{toolchain.RUNNER} is missing: build it, and set RPU_LK_RUNNER to it")
    return runner


def _spell_number(name: str, kind: str, slot: int, is_factor: bool) -> list[str]:
    # A kernel that uses another kind of float has been refused.
    code = _FLOAT_FORMATS.get(kind) or ("q" if kind.startswith("i") else "Q")
    (number,) = struct.unpack_from(code, slot.to_bytes(8, "little"))
    held = number
    if math.isfinite(number) and number:
        held = math.copysign(min(max(abs(number), _LEAST_HALF), _GREATEST_HALF), number)
        if is_factor and held != number:
            raise OverflowError(
                f"argument {name!r} does not fit in fp16, in which the RPU computes"
            )
    if kind in _FLOAT_FORMATS:
        return [f"f16:{held!r}"]
    return [f"u32:{slot >> shift & 0xFFFFFFFF}" for shift in (0, 32)[: 1 + kind.endswith("64")]]


def _list_words(
    metadata: Any, arguments: list[tuple[str, str, int]], tensors: dict[int, Any], memory: Memory
) -> Iterator[str]:
    for index in metadata.parameters:
        name, kind, slot = arguments[index]
        if kind.startswith("*"):
            yield memory.point_at(
                name, tensors[slot], index in metadata.written, index in metadata.read_as_integers
            )
        else:
            yield from _spell_number(name, kind, slot, index in metadata.factors)


def _needs_sudo() -> bool:
    """The vendor's default is yes. We do without where it is not needed, or not installed."""
    if os.environ.get("RPU_LK_SUDO", "").strip():
        return is_on("RPU_LK_SUDO")
    return not os.access(chip.DEVICE, os.R_OK | os.W_OK) and bool(shutil.which("sudo"))


def _start_command(metadata: Any) -> list[str]:
    if simulation.is_requested():
        return [simulator.find_runner()]
    if not metadata.has_device_binary:
        raise BackendError(
            f"{metadata.name!r} cannot run: {toolchain.MISSING}. Remedy: {toolchain.REMEDY}"
        )
    return ["sudo", "-n"] * _needs_sudo() + [find_runner()]


def make_launcher(source: Any, metadata: Any) -> launch.Launcher:
    launch.require_backend(metadata, "rpu")

    def make(signature: dict[Any, Any]) -> launch.Launcher:
        parameters = list(launch.list_parameters(signature))

        def run(code: bytes, grid: list[int], slots: list[int], tensors: dict[int, Any]) -> None:
            arguments = [(*each, slot) for each, slot in zip(parameters, slots, strict=True)]
            arguments += [("the grid", "i32", size) for size in grid]
            pointers = [
                arguments[i] for i in metadata.parameters if arguments[i][1].startswith("*")
            ]
            for name, _, slot in pointers:
                if slot not in tensors:
                    raise TypeError(
                        f"argument {name!r} must be a tensor: the RPU has its own addresses"
                    )
            memory = Memory(tensors[slot] for _, _, slot in pointers)
            words = list(_list_words(metadata, arguments, tensors, memory))
            command = [*_start_command(metadata), "--grid", ",".join(map(str, grid)), "./program"]
            with tempfile.TemporaryDirectory() as folder:
                program = code if simulation.is_requested() else bytes.fromhex(metadata.elf)
                Path(folder, "program").write_bytes(program)
                # The runner wants an argument, even if the kernel has no parameter.
                buffers = memory.save(folder) or ["hold:0:program"]
                outcome = toolchain.run([*command, metadata.entry, *buffers, *words], folder)
                if outcome.status != 0:
                    failure = f"{toolchain.RUNNER} {outcome.failure}\n{outcome.output}".strip()
                    raise LaunchError(f"launching {metadata.name!r}: {failure}")
                memory.restore(folder)

        return _native.Launcher(signature, run)

    return launch.make_launcher(source.signature, make)
