"""`python -m flagtree._selftest.worker JOURNAL ARGUMENTS` runs the cases that have not yet run."""

from __future__ import annotations

import functools
import sys
from collections.abc import Generator
from pathlib import Path

import pytest

import flagtree
from flagtree import CompileError, _selection
from flagtree._selftest.journal import RUNNING, WAITING, Case, Journal


def _name(item: pytest.Item) -> str:
    return f"{item.path.name}::{item.name}"


@functools.cache
def _describe_device() -> dict[str, object]:
    device, probe = flagtree.device(), _selection.probe(_selection.choose().backend or "")
    name = f"{device.name}, core count {device.core_count}"
    return {"device": name, "is_simulated": probe.is_simulated}


class _Recorder:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._case = Case()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        known = self._journal.read()
        for name in map(_name, items):
            if name not in known:
                self._journal.write(name, Case())
        items[:] = [item for item in items if known.get(_name(item), Case()).state == WAITING]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        device = _describe_device()
        self._journal.write(_name(item), Case(RUNNING, properties=device))
        self._case = Case("passed")
        result = yield
        self._case.properties = device | dict(item.user_properties)
        self._journal.write(_name(item), self._case)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed:
            self._case = Case("failed", report.longreprtext)
            if call.excinfo and not call.excinfo.errisinstance((AssertionError, CompileError)):
                item.session.shouldstop = "the device may be unusable in this process"
        elif report.skipped:
            self._case = Case("excluded" if hasattr(report, "wasxfail") else "skipped")
        return report


if __name__ == "__main__":
    sys.exit(pytest.main(sys.argv[2:], [_Recorder(Journal(Path(sys.argv[1])))]))
