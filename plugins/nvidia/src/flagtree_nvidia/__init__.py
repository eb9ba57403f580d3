"""The FlagTree plugin for NVIDIA GPUs. It takes the place of Triton's own backend."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 2)


def load() -> Plugin:
    from flagtree.plugin import Plugin
    from flagtree_nvidia import (
        bundling,
        chips,
        compiler,
        conformance,
        driver,
        emulated_driver,
        emulation,
    )

    is_emulated = bool(emulation.get_capability())
    return Plugin(
        compiler=compiler.NvidiaBackend,
        driver=emulated_driver.EmulatedDriver if is_emulated else driver.NvidiaDriver,
        probe=emulated_driver.probe if is_emulated else driver.probe,
        target=chips.target,
        assess=chips.assess,
        conformance_exclusions=conformance.list_exclusions(),
        emulate=emulation.describe,
        export=bundling.EXPORT,
    )
