"""Prepares the environment in which a command sees another chip."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import flagtree
from flagtree import BackendError, _registry, _selection
from flagtree._environment import name_variable
from flagtree._tools import targets


def emulate(chip: str, tunes: bool = False) -> None:
    """Changes this process's environment, for the commands that it starts."""
    if _selection.is_off():
        raise BackendError(f"no chip can be emulated: {_selection.why_off()}")
    name, *others = targets.read([chip])
    if others:
        raise BackendError(f"--as takes one chip, not {chip!r}")
    backend = name.partition(":")[0]
    describe = _registry.require(backend).emulate
    if describe is None:
        raise BackendError(f"the backend {backend!r} cannot emulate its chips")
    emulation = describe(flagtree.target(name))
    paths = filter(None, [str(emulation.packages), os.environ.get("PYTHONPATH")])
    os.environ.update(
        {
            **emulation.environment,
            "FLAGTREE_BACKEND": backend,
            "PYTHONPATH": os.pathsep.join(paths),
            "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
            name_variable("run", "TARGETS"): name,
            name_variable("run", "FOLDER"): "" if tunes else str(emulation.packages),
        }
    )
    print(f"flagtree: emulating {name} on the host. No such device is used.", file=sys.stderr)


def run(command: Sequence[str], chip: str, tunes: bool) -> NoReturn:
    emulate(chip, tunes)
    sys.stderr.flush()
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise BackendError(f"cannot run {command[0]!r}: {error.strerror}") from None
