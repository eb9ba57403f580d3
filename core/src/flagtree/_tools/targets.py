"""The chips that a tool compiles for, and why a kernel fails on one."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from triton.runtime.errors import OutOfResources

import flagtree
from flagtree import BackendError
from flagtree._environment import name_variable

if TYPE_CHECKING:
    from flagtree.plugin import Assessment
    from flagtree.triton_compat.watching import Launch

FAILS, SKIPPED = "fails", "skipped by autotuning"


def read(given: Sequence[str]) -> list[str]:
    """The distinct targets in the values of `--target`."""
    from flagtree import _registry

    names = ["".join(name.split()) for name in ",".join(given).split(",") if name.strip()]
    targets: dict[object, str] = {}
    for name in names:
        backend, colon, chip = name.partition(":")
        target = flagtree.target(name)
        # A missing tool is no fault of a kernel's, and better known before the command runs.
        _registry.require(backend.lower()).compiler(target).hash()
        targets.setdefault(target, backend.lower() + colon + chip)
    if not targets:
        raise BackendError("--target names no chip")
    return list(targets.values())


def get_requested(tool: str) -> list[str]:
    """In a wrapped process, what `read` returned."""
    return [name for name in os.environ[name_variable(tool, "TARGETS")].split(",") if name]


def spell(target: Any) -> str:
    """As `--target` would."""
    from flagtree import _registry

    plugins = _registry.working().items()
    owners = (name for name, plugin in plugins if plugin.compiler.supports_target(target))
    chip = f"sm{target.arch}" if isinstance(target.arch, int) else target.arch
    return f"{next(owners, target.backend)}:{chip}".removesuffix(":")


def assess(name: str, kernel: Any) -> Assessment:
    from flagtree import _registry

    return _registry.require(name.partition(":")[0]).assess(kernel)


def require_room(assessed: Assessment) -> None:
    if assessed.used_bytes > assessed.limit_bytes > 0:
        raise OutOfResources(assessed.used_bytes, assessed.limit_bytes, assessed.memory)


def describe_failure(error: Exception, launch: Launch) -> str:
    """Begins with a file and a line."""
    if isinstance(error, OutOfResources) and error.name == "threads":
        return f"{launch.place}: it needs {error.required} threads, of at most {error.limit}"
    if isinstance(error, OutOfResources):
        return f"{launch.place}: its tiles take too much {error.name}"
    if isinstance(error, flagtree.CompileError) and re.match(r".+:\d+: ", str(error)):
        return str(error)
    return ": ".join(launch.locate(error))
