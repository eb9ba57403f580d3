"""A pytest plugin for other projects' suites: counts launches, and applies a list of exceptions.

`--exceptions` names a file of sections. Each is headed `[skip]`, `[fails]` or `[varies]` and a
reason, and lists glob patterns of test ids, in which brackets are plain text. A case that is listed
as failing must fail; one that varies may pass.
"""

import math
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest
import torch
import triton

from flagtree.conformance.exclusions import exclude
from flagtree.plugin import Exclusion

_launches = []


def pytest_addoption(parser):
    parser.addoption("--exceptions", type=Path)
    parser.addoption("--sample", type=int, help="run at most so many cases of each test function")
    parser.addoption("--smallest", action="store_true", help="sample the cases of the least sizes")


def read_exceptions(path):
    kind = reason = None
    for line in map(str.strip, path.read_text().splitlines()):
        if heading := re.fullmatch(r"\[(skip|fails|varies)\] (.+)", line):
            kind, reason = heading.groups()
        elif line and not line.startswith("#"):
            yield Exclusion(line, reason, run=kind != "skip", may_pass=kind == "varies")


def estimate_size(value):
    """The product of the integers among a case's parameters."""
    if isinstance(value, list | tuple):
        return math.prod(map(estimate_size, value))
    return max(value, 1) if isinstance(value, int) else 1


def take_sample(items, count, takes_smallest):
    """The same cases on every run."""
    functions = defaultdict(list)
    for item in items:
        functions[item.nodeid.partition("[")[0]].append(item)
    for name, cases in functions.items():
        if cases[0].path.name == "kernel_files.py":
            yield from cases
        elif takes_smallest and len(cases) > 1:
            cases.sort(key=lambda case: estimate_size(list(case.callspec.params.values())))
            yield from cases[:count]
        else:
            yield from random.Random(name).sample(cases, min(count, len(cases)))


def pytest_collectstart():
    """Some files draw their parameters, and all workers must collect the same cases."""
    random.seed(0)


def pytest_collection_modifyitems(config, items):
    if count := config.getoption("--sample"):
        items[:] = list(take_sample(items, count, config.getoption("--smallest")))
    if path := config.getoption("--exceptions"):
        exclude(items, read_exceptions(path), lambda item: f"{item.path.name}::{item.name}")


@pytest.fixture(autouse=True)
def _restore_default_device():
    """Some projects run each file in a process of its own, and never undo this."""
    before = torch.get_default_device()
    yield
    if torch.get_default_device() != before:
        torch.set_default_device(None if before.type == "cpu" else before)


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
