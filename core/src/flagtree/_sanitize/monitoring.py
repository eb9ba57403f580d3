"""Launches a sanitized kernel, and puts what its monitor finds into words."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from flagtree import BackendError, launch, simulation
from flagtree._sanitize import layouts
from flagtree._sanitize.findings import ERROR, WARNING, Finding, Side
from flagtree.emulation.twins import Twin

_VERBS = {"load": "reads", "poll": "reads", "store": "writes", "atomic": "updates"}
_VALUES = {"nan": "a NaN", "infinity": "an infinity"}


def _unravel(number: int, shape: Sequence[int]) -> list[int]:
    indices: list[int] = []
    for size in reversed(shape):
        number, index = divmod(number, size)
        indices.insert(0, index)
    return indices


def _flatten(kinds: Sequence[Any], values: Sequence[Any]) -> Iterator[Any]:
    """For each value that the kernel gets, its tensor or None."""
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, tuple):
            yield from _flatten(kind, value)
        elif kind != "constexpr":
            tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", None)
            yield tensor if isinstance(tensor, torch.Tensor) else None


@dataclass
class _Launch:
    metadata: Any
    grid: Sequence[int]
    names: list[str]
    tensors: list[Any]

    def find_side(self, sites: list[Any], site: int, program: int, lane: int) -> Side:
        fields, ids = sites[site], _unravel(program, self.grid[::-1])[::-1]
        return Side(fields["place"], fields["kind"], ids, _unravel(lane, fields["shape"]))

    def describe_mark(self, effect: Side, origin: dict[str, Any]) -> Finding:
        reached = f"the {effect.operation} at {effect.place} ({effect.spell()})"
        if (kind := origin["kind"]) in _VALUES:
            severity, text = ERROR, f"this line makes {_VALUES[kind]}, which reaches {reached}"
        else:
            severity = WARNING
            text = f"this load has no `other`, and a masked-off lane reaches {reached}"
        return Finding(
            kind, severity, self.metadata.name, origin["place"], text, effect.program, effect.lane,
            other=effect,
        )  # fmt: skip

    def describe_access(self, side: Side, other: Side | None, address: int, slot: int) -> Finding:
        name, index, element = None, None, f"the address {address:#x}"
        if slot >= 0 and (tensor := self.tensors[slot]) is not None:
            name, index = self.names[slot], (address - tensor.data_ptr()) // tensor.element_size()
            element = f"{name}[{index}]"
        text = f"{side.spell()} {_VERBS[side.operation]} {element}, "
        if other:
            kind = "race"
            text += f"which {other.spell()} {_VERBS[other.operation]} at {other.place}"
        else:
            kind = "out of bounds"
            text += f"outside a tensor of shape {tuple(tensor.shape)} and strides {tensor.stride()}"
        return Finding(
            kind, ERROR, self.metadata.name, side.place, text, side.program, side.lane, name, index,
            other,
        )  # fmt: skip

    def describe(self, kind: str, first: Any, second: Any, address: int, slot: int) -> Finding:
        if kind == "marked":
            sites = self.metadata.marked_sites
            return self.describe_mark(self.find_side(sites, *first), sites[second[0]])
        side, other = (self.find_side(self.metadata.accesses, *each) for each in (first, second))
        if kind == "outside":
            return self.describe_access(side, None, address, slot)
        # Whichever has run first, the report is the same.
        side, other = sorted(
            (side, other), key=lambda each: (each.operation != "store", each.place)
        )
        return self.describe_access(side, other, address, slot)


class SanitizedTwin(Twin):
    def __init__(
        self, source: Any, metadata: Any, finds_nans: bool, report: Callable[[Finding], None]
    ) -> None:
        self._host = simulation.find_host()
        if not hasattr(self._host.driver, "make_monitor"):
            raise BackendError("sanitize needs a newer plugin. Remedy: pip install -U flagtree-cpu")
        super().__init__(source, metadata, flagtree_sanitize="nan" if finds_nans else "memory")
        self._report = report

    def make_native_launcher(self, signature: dict[Any, Any]) -> launch.Launcher:
        names = [str(name) for name, _ in launch.list_parameters(signature)]
        native = super().make_native_launcher(signature)
        return functools.partial(self._run, native, names, list(signature.values()))

    def _run(self, native: launch.Launcher, names: list[str], kinds: list[Any], *call: Any) -> None:
        metadata, grid = self.kernel.metadata, call[:3]
        tensors = list(_flatten(kinds, call[launch.LEADING_VALUES :]))
        for name, tensor in zip(names, tensors, strict=True):
            if tensor is not None and not tensor.is_cpu:
                raise ValueError(
                    f"Pointer argument {name!r} cannot be accessed from the sanitizer, which runs "
                    f"on the host: it is on {tensor.device}. Remedy: emulate that chip with --as"
                )
        # The launcher refuses a wrong grid, and does nothing for an empty one.
        if not all(hasattr(size, "__index__") and 0 < size < 2**31 for size in grid):
            native(*call)
            return
        grid = tuple(map(int, grid))
        described = [None if each is None else layouts.describe(each) for each in tensors]
        monitor = self._host.driver.make_monitor(getattr(metadata, "accesses", []), described, grid)
        try:
            native(*grid, monitor, *call[4:])
        finally:
            for found in monitor.finish():
                self._report(_Launch(metadata, grid, names, tensors).describe(*found))
            if monitor.is_incomplete():
                text = "the log of this launch passed 2 GiB, so later races go unseen"
                place = metadata.accesses[0]["place"]
                self._report(Finding("unchecked", WARNING, metadata.name, place, text))
