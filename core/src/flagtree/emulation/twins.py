"""Runs a kernel that was compiled for another chip, by compiling it again for the host."""

from __future__ import annotations

import copy
import functools
from typing import Any

import torch
import triton

from flagtree import launch, simulation
from flagtree.emulation import tensors
from flagtree.triton_compat import compiled_target, launching, requests

#: The options that the front end reads, or that change a result.
_OPTIONS = "debug", "enable_fp_fusion", "sanitize_overflow"


def _send(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_send(name, each) for each in value)
    if isinstance(value, torch.Tensor):
        return tensors.send_to_kernel(name, value)
    # `triton.reinterpret` and descriptors wrap a tensor.
    if isinstance(getattr(value, "base", None), torch.Tensor):
        value = copy.copy(value)
        value.base = _send(name, value.base)
    return value


class Twin:
    """A launcher. `options` are added to those of the host's compiler."""

    def __init__(self, source: Any, metadata: Any, **options: Any) -> None:
        self._source, self._target = source, metadata.target
        self._options = {name: getattr(metadata, name) for name in _OPTIONS} | options
        self._options["flagtree_emulates"] = self._target.backend

    @functools.cached_property
    def kernel(self) -> Any:
        """Compiled at the first launch, which a kernel that does not fit its chip never has."""
        # Findings name lines, and Triton's cache key does not cover their file.
        code = getattr(getattr(self._source.fn, "fn", None), "__code__", None)
        source = launching.label_source(self._source, f"{self._target}{code and code.co_filename}")
        target = simulation.find_host().driver.get_current_target()
        with compiled_target.reporting(self._target), requests.bypassing():
            return triton.compile(source, target, dict(self._options))

    @functools.cached_property
    def _loaded(self) -> tuple[launch.Launcher, object]:
        host, kernel = simulation.find_host(), self.kernel
        device = host.driver.get_current_device()
        _, function, *_ = host.driver.utils.load_binary(
            kernel.name, kernel.kernel, kernel.metadata.shared, device
        )
        return launch.make_launcher(self._source.signature, self.make_native_launcher), function

    def make_native_launcher(self, signature: dict[Any, Any]) -> launch.Launcher:
        """`signature` has no descriptors."""
        return simulation.find_host().make_launcher(self.kernel.name, signature)

    def __call__(self, *call: Any) -> None:
        grid, hooks = call[:3], call[6 : launch.LEADING_VALUES]
        names = self._source.signature
        arguments = list(map(_send, names, call[launch.LEADING_VALUES :]))
        launcher, function = self._loaded
        launcher(*grid, 0, function, (), *hooks, *arguments)
