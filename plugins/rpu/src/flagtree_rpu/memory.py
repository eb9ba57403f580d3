"""The tensors of a launch, as files that the runner copies to the scratchpad and back."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_SCRATCHPAD_BYTES = (8 << 20) - 1024


class Memory:
    """Tensors whose storages overlap share a buffer."""

    def __init__(self, tensors: Iterable[Any]) -> None:
        self._buffers: list[range] = []
        self._written: set[int] = set()
        self._integers: dict[int, str] = {}
        storages = (tensor.untyped_storage() for tensor in tensors)
        for start, size in sorted((each.data_ptr(), each.nbytes()) for each in storages):
            end = start + size
            if self._buffers and start < self._buffers[-1].stop:
                earlier = self._buffers.pop()
                start, end = earlier.start, max(earlier.stop, end)
            self._buffers.append(range(start, end))
        if (total := sum(map(len, self._buffers))) > _SCRATCHPAD_BYTES:
            raise ValueError(
                f"the storages of the tensors take {total} bytes, and the RPU's scratchpad "
                f"has {_SCRATCHPAD_BYTES}. A view takes all of its storage"
            )

    def point_at(self, name: str, tensor: Any, is_written: bool, has_integers: bool) -> str:
        """The runner's argument for `tensor`."""
        start = tensor.untyped_storage().data_ptr()
        index = sum(buffer.start <= start for buffer in self._buffers) - 1
        offset = (
            start - self._buffers[index].start + tensor.storage_offset() * tensor.element_size()
        )
        if offset % 2:
            raise ValueError(
                f"argument {name!r} starts at an odd byte, which the RPU cannot address"
            )
        if is_written:
            self._written.add(index)
        if has_integers:
            self._integers[index] = name
        if index in self._written and index in self._integers:
            raise ValueError(
                f"the RPU cannot read integers from {self._integers[index]!r}, "
                "as the kernel writes its storage"
            )
        return f"at:{index}:{offset}"

    def save(self, folder: str) -> list[str]:
        """Returns the runner's arguments for the buffers."""
        for index, buffer in enumerate(self._buffers):
            Path(folder, str(index)).write_bytes(ctypes.string_at(buffer.start, len(buffer)))
        return [f"hold:{len(buffer)}:{index}" for index, buffer in enumerate(self._buffers)]

    def restore(self, folder: str) -> None:
        for index in self._written:
            buffer = self._buffers[index]
            memory = (ctypes.c_char * len(buffer)).from_address(buffer.start)
            memory.raw = Path(folder, str(index)).read_bytes()
