"""The FlagTree plugin for Huawei Ascend NPUs."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 2)


def load() -> Plugin:
    from flagtree import simulation
    from flagtree.plugin import Plugin
    from flagtree_ascend import (
        chips,
        compiler,
        conformance,
        driver,
        emulation,
        language,
        probe,
        simulator,
    )

    return Plugin(
        compiler=compiler.AscendBackend,
        driver=simulator.SimulatedDriver if simulation.is_requested() else driver.NpuDriver,
        probe=probe.probe,
        target=chips.target,
        assess=compiler.assess,
        try_compiler=lambda: import_module(f"{__name__}.trial").compile_kernel(),
        emulate=emulation.describe,
        language=language.describe(),
        conformance_exclusions=conformance.EXCLUSIONS,
        missing_dtypes=("float64",),
    )
