"""A pytest plugin for other projects' suites: counts launches, and applies a list of exceptions.

`--exceptions` names a file of sections. Each is headed `[skip] reason` or `[fails] reason`, and
lists glob patterns of test ids, in which brackets are plain text. A case that is listed as
failing must fail.
"""

import re
from pathlib import Path

import pytest
import triton

_launches = []


def pytest_addoption(parser):
    parser.addoption("--exceptions", type=Path)


def read_exceptions(path):
    marker = None
    for line in map(str.strip, path.read_text().splitlines()):
        if heading := re.fullmatch(r"\[(skip|fails)\] (.+)", line):
            kind, reason = heading.groups()
            marker = (
                pytest.mark.skip(reason)
                if kind == "skip"
                else pytest.mark.xfail(reason=reason, strict=True)
            )
        elif line and not line.startswith("#"):
            yield re.compile(".*".join(map(re.escape, line.split("*")))), marker


def pytest_collection_modifyitems(config, items):
    if path := config.getoption("--exceptions"):
        for pattern, marker in read_exceptions(path):
            for item in items:
                if pattern.fullmatch(item.nodeid.rpartition("/")[2]):
                    item.add_marker(marker)


def _count(metadata):
    _launches.append(None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    _launches.clear()
    triton.knobs.runtime.launch_enter_hook.add(_count)
    try:
        return (yield)
    finally:
        item.user_properties.append(("launches", len(_launches)))


def pytest_terminal_summary(terminalreporter):
    passed = terminalreporter.stats.get("passed", [])
    counts = [dict(report.user_properties)["launches"] for report in passed]
    terminalreporter.write_line(
        f"{sum(map(bool, counts))} of {len(counts)} passing cases launched a kernel, "
        f"{sum(counts)} launches in all"
    )
