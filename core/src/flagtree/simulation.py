"""For plugins that simulate their chip: runs tile IR on the host, through a plugin that can."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from flagtree import BackendError, _registry
from flagtree.compiler import TileBackend
from flagtree.launch import Launcher
from flagtree.plugin import Driver, Plugin, is_on

#: Runs so many programs along x, with these arguments.
HostKernel = Callable[[int, Sequence[int]], None]


def is_requested() -> bool:
    """Whether `FLAGTREE_SIMULATE` is on."""
    return is_on("FLAGTREE_SIMULATE")


class Host:
    def __init__(self, plugin: Plugin) -> None:
        self.driver: Driver = plugin.driver()
        self._backend: TileBackend = plugin.compiler(self.driver.get_current_target())

    def hash(self) -> str:
        return str(self._backend.hash())

    def compile(self, tile_ir: str) -> tuple[bytes, int]:
        """The code, and the memory that its tiles take. Each operation rounds on its own."""
        stages = self._backend.get_stages(self._backend.parse_options({"enable_fp_fusion": False}))
        result: Any = tile_ir
        metadata: dict[str, Any] = {}
        for _, stage in stages[list(dict(stages)).index("tileir") + 1 :]:
            result = stage(result, metadata)
        return result, metadata["shared"]

    def make_launcher(self, name: str, signature: Mapping[Any, Any]) -> Launcher:
        """For code that `driver.utils` has loaded."""
        target = self._backend.target
        metadata = SimpleNamespace(name=name, target=target, arch=target.arch)
        launcher: Launcher = self.driver.launcher_cls(
            SimpleNamespace(signature=signature), metadata
        )
        return launcher

    def load(self, name: str, code: bytes, memory: int, types: Sequence[str]) -> HostKernel:
        """`types` are Triton's names for those of the arguments."""
        launcher = self.make_launcher(name, dict(enumerate(types)))
        device = self.driver.get_current_device()
        function = self.driver.utils.load_binary(name, code, memory, device)[1]

        def run(programs: int, arguments: Sequence[int]) -> None:
            launcher(programs, 1, 1, 0, function, (), None, None, None, *arguments)

        return run


@functools.cache
def find_host() -> Host:
    for plugin in _registry.working().values():
        if not plugin.is_accelerator and issubclass(plugin.compiler, TileBackend):
            return Host(plugin)
    raise BackendError(
        "simulation needs a plugin that runs on the host. Remedy: pip install flagtree-cpu"
    )
