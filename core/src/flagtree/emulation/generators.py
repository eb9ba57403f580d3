"""Random numbers on the emulated device. As on a real one, a state is a seed and an offset."""

from __future__ import annotations

import contextlib
import secrets
import weakref
from collections.abc import Iterator
from typing import Any

import torch

_HostGenerator = torch.Generator
#: By the address of its C++ object, which is all that an operation gets of a generator.
_known: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_kind: str


class _OnDevice(_HostGenerator):  # type: ignore[misc, valid-type]
    def __init__(self, device: Any = None) -> None:
        self._offset = 0
        _known[self._cdata] = self

    @property
    def device(self) -> Any:
        return torch.device(_kind, 0)

    def manual_seed(self, seed: int) -> _OnDevice:
        super().manual_seed(int(seed))
        return self.set_offset(0)

    def seed(self) -> int:
        return int(self.manual_seed(secrets.randbits(63)).initial_seed())

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> _OnDevice:
        self._offset = offset
        return self

    def get_state(self) -> Any:
        numbers = [self.initial_seed(), self._offset]
        return torch.tensor(numbers, dtype=torch.uint64, device="cpu").view(torch.uint8)

    def set_state(self, state: Any) -> _OnDevice:
        seed, offset = state.view(torch.uint64).tolist()
        return self.manual_seed(seed).set_offset(offset)


class _AnyGenerator(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _HostGenerator)

    def __call__(cls, device: Any = "cpu") -> Any:
        return _OnDevice() if torch.device(device).type == _kind else _HostGenerator(device)


default = _OnDevice()


def find(value: object) -> Any:
    """The device's generator that `value` is, or None."""
    return _known.get(value._cdata) if isinstance(value, _HostGenerator) else None


@contextlib.contextmanager
def drawing_from(generator: Any) -> Iterator[None]:
    """Lends the host's default generator to one operation of the device's."""
    if generator is None:
        yield
        return
    host, offset = torch.default_generator, generator.get_offset()
    state = host.get_state()
    host.manual_seed(hash((generator.initial_seed(), offset)))
    generator.set_offset(offset + 4)
    try:
        yield
    finally:
        host.set_state(state)


def install(kind: str) -> None:
    global _kind
    _kind = kind
    torch.Generator = _AnyGenerator("Generator", (), {"__module__": "torch"})
