"""The FlagTree plugin for the Rhino RPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 2)


def load() -> Plugin:
    from flagtree.plugin import Plugin
    from flagtree_rpu import chip, compiler, conformance, driver

    return Plugin(
        compiler=compiler.RpuBackend,
        driver=driver.RpuDriver,
        probe=driver.probe,
        target=chip.target,
        assess=compiler.assess,
        conformance_exclusions=conformance.EXCLUSIONS,
        missing_dtypes=conformance.MISSING_DTYPES,
    )
