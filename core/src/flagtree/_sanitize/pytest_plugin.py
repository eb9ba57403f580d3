"""`pytest --flagtree-sanitize`. pytest loads this in every run, so it imports little."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from flagtree._environment import name_variable

if TYPE_CHECKING:
    from flagtree._sanitize.findings import Finding


class _Judge:
    """Fails a test for the errors that its kernels make, and those of its fixtures."""

    def __init__(self) -> None:
        self.found: dict[tuple[str, ...], Finding] = {}
        self.warned: set[tuple[str, ...]] = set()

    def hear(self, finding: Finding) -> None:
        self.found.setdefault(finding.key, finding)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        found, self.found = self.found.values(), {}
        for finding in found:
            if finding.severity == "warning" and finding.key not in self.warned:
                self.warned.add(finding.key)
                with warnings.catch_warnings():
                    warnings.simplefilter("always")
                    warnings.warn(finding.spell(), stacklevel=1)
        if errors := [each.spell() for each in found if each.severity == "error"]:
            if report.failed:
                report.sections.append(("flagtree sanitize", "\n".join(errors)))
            else:
                vars(report).pop("wasxfail", None)
                report.outcome, report.longrepr = "failed", "\n".join(errors)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("flagtree")
    group.addoption(
        "--flagtree-sanitize",
        action="store_true",
        help="fail a test whose Triton kernels leave their tensors, or race",
    )
    group.addoption(
        "--flagtree-sanitize-nan",
        action="store_true",
        help="also fail one whose kernels make and store a NaN or an infinity",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("flagtree_sanitize_nan"):
        os.environ[name_variable("sanitize", "NAN")] = "1"
    elif not config.getoption("flagtree_sanitize"):
        return
    from flagtree import _selection
    from flagtree._sanitize import recorder

    if _selection.is_off():
        raise pytest.UsageError(f"no kernel can be sanitized: {_selection.why_off()}")
    judge = _Judge()
    recorder.install()
    recorder.listeners.append(judge.hear)
    config.pluginmanager.register(judge)
