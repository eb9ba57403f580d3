"""The FlagTree plugin for the Rhino RPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flagtree.plugin import Plugin

INTERFACE_VERSION = (1, 2)


def load() -> Plugin:
    from flagtree.plugin import Exclusion, Plugin
    from flagtree_rpu import chip, compiler, driver

    integers = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
    return Plugin(
        compiler=compiler.RpuBackend,
        driver=driver.RpuDriver,
        probe=driver.probe,
        target=chip.target,
        assess=compiler.assess,
        conformance_exclusions=[
            Exclusion("*", "the RPU takes only part of the language", refusal="RPU", may_pass=True)
        ],
        missing_dtypes=(*integers, "float32", "float64"),
    )
