"""The FlagTree plugin for CPUs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 2)


def load() -> Plugin:
    from flagtree.plugin import Plugin
    from flagtree_cpu import compiler, driver, export, instruction_sets

    return Plugin(
        compiler=compiler.CpuBackend,
        driver=driver.CpuDriver,
        probe=driver.probe,
        target=instruction_sets.target,
        is_accelerator=False,
        language_extras=Path(__file__).parent / "extra",
        export=export.EXPORT,
    )
