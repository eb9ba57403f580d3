"""The arguments that a launch would pass to our HIVM, and to that of Huawei's fork."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
import triton
from triton.compiler import ASTSource

from flagtree_ascend import _native
from hivm.walk import Event, walk_block

#: These lie above the memory of any process.
_ADDRESSES = {"sync": 0, "lock": 1 << 52, "workspace": 2 << 52, "spill": 3 << 52}


@dataclass(frozen=True)
class Launch:
    source: ASTSource
    options: dict[str, Any]
    #: Those that are not constants of the kernel.
    arguments: list[Any]
    grid: tuple[int, int, int]

    def _walk(self, hivm: str, after: list[int]) -> dict[str, list[Event]]:
        tensors = [each for each in self.arguments if isinstance(each, torch.Tensor)]
        inputs = [range(each.data_ptr(), each.data_ptr() + each.nbytes) for each in tensors]
        own = [
            each.data_ptr() if isinstance(each, torch.Tensor) else each for each in self.arguments
        ]
        before = [_ADDRESSES[name] for name in ("sync", *_native.ARGUMENTS_BEFORE)]
        return walk_block(hivm, [*before, *own, *after], inputs)

    def walk_ours(
        self, hivm: str, programs: int = 1, may_alias: bool = False
    ) -> dict[str, list[Event]]:
        """Launches so few blocks that the first runs about so many `programs`."""
        blocks = -(-math.prod(self.grid) // programs), 1, 1
        added = _ADDRESSES | {"may_alias": int(may_alias)}
        for axis, size, count in zip("xyz", self.grid, blocks, strict=True):
            added |= {f"grid_{axis}": size, f"blocks_{axis}": count}
        return self._walk(hivm, [added[name] for name in _native.ARGUMENTS_AFTER])

    def walk_fork(self, hivm: str) -> dict[str, list[Event]]:
        return self._walk(hivm, list(self.grid))


def record(launch_once: Callable[[], object]) -> Launch:
    """The launch as Triton specialises it. Nothing is compiled or run."""
    launches, run = [], triton.JITFunction.run

    def intercept(kernel: Any, *arguments: Any, grid: Any, **keywords: Any) -> None:
        def note(compile: dict[str, Any], **_: object) -> bool:
            signature = compile["signature"]
            source = ASTSource(kernel, signature, compile["constants"], *compile["configs"])
            named = dict(zip(kernel.arg_names, arguments, strict=False)) | keywords
            passed = [named[name] for name, kind in signature.items() if kind != "constexpr"]
            sizes = *(grid(named) if callable(grid) else grid), 1, 1
            options = {name: compile[name] for name in ("num_warps", "num_stages")}
            launches.append(Launch(source, options, passed, sizes[:3]))
            return True

        # Triton calls no hook for a kernel that it has run.
        with triton.knobs.runtime.scope(), mock.patch.dict(kernel.device_caches, clear=True):
            triton.knobs.runtime.jit_cache_hook = note
            run(kernel, *arguments, grid=grid, **keywords)

    with mock.patch.object(triton.JITFunction, "run", intercept):
        launch_once()
    (launch,) = launches
    return launch
