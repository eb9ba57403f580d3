"""For `flagtree bundle export`."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flagtree import BackendError
from flagtree.plugin import Export
from flagtree_cpu import _native, instruction_sets


def _describe(metadata: Mapping[str, Any]) -> tuple[str, list[int]]:
    instruction_set = instruction_sets.find(metadata["arch"])
    if (machine := instruction_set.processor.partition("/")[0]) != platform.machine():
        raise BackendError(f"only the plugin's wheel for {machine} has its runtime")
    return instruction_set.features, [metadata["shared"]]


EXPORT = Export(
    Path(__file__).with_suffix(".c"),
    _describe,
    [Path(_native.__file__).with_name("libflagtree_cpu.so.1")],
)
