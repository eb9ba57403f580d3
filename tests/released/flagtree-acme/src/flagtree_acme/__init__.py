"""The FlagTree plugin for acme. Keep imports inside `load`: core checks the version first."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 1)


def load() -> Plugin:
    from flagtree.plugin import Plugin

    from . import compiler, driver

    return Plugin(
        compiler=compiler.Backend,
        driver=driver.Driver,
        probe=driver.probe,
        target=compiler.target,
        conformance_exclusions=[],
    )
