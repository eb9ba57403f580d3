"""The report, in Markdown."""

from __future__ import annotations

import os
import platform
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from flagtree._selftest.journal import FAULTS, Case

#: Other variables may hold secrets, such as the password of a shared cache.
_VARIABLES = (
    "ASCEND_HOME_PATH",
    "FLAGTREE_BACKEND",
    "FLAGTREE_CPU_ISA",
    "FLAGTREE_SEEDS",
    "FLAGTREE_SIMULATE",
    "TRITON_ASCEND_ARCH",
    "TRITON_DEFAULT_BACKEND",
)
#: With these, the report stays small enough to attach.
_MOST_DETAILS, _DETAIL_CHARACTERS = 30, 4000


def _quote(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.strip()}\n{fence}"


def _shorten(text: str) -> str:
    half = _DETAIL_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}"


def is_simulated(cases: Mapping[str, Case]) -> bool:
    return any(case.properties.get("is_simulated") for case in cases.values())


def summarize(cases: Mapping[str, Case]) -> str:
    counts = Counter(case.state for case in cases.values())
    return ", ".join(f"{count} {state}" for state, count in counts.most_common()) or "no case ran"


def _describe_benchmark(cases: Mapping[str, Case]) -> list[str]:
    rows = [
        f"| {name.partition('::test_')[2]} | {case.properties['data']} "
        f"| {times[0]:.1f} | {times[1]:.1f} | {times[1] / times[0]:.2f}x |"
        for name, case in cases.items()
        if (times := case.properties.get("microseconds"))
    ]
    head = "| Kernel | Data | FlagTree, us | torch, us | Speed-up |", "| --- " * 5 + "|"
    method = "The kernels are FlagTree's own, untuned. Times are medians, per call."
    return ["## Benchmark", method, "\n".join([*head, *rows])] if rows else []


def _describe_faults(cases: Mapping[str, Case]) -> list[str]:
    faults = [(f"{c.state}: {name}", c.detail) for name, c in cases.items() if c.state in FAULTS]
    parts = [_quote(f"{title}\n\n{_shorten(detail)}") for title, detail in faults[:_MOST_DETAILS]]
    if others := [title for title, _ in faults[_MOST_DETAILS:]]:
        parts.append(_quote("\n".join(others)))
    return ["## Faults", *parts] if parts else []


def render(cases: Mapping[str, Case], doctor: str, problem: str) -> str:
    device = next((c.properties["device"] for c in cases.values() if "device" in c.properties), "")
    variables = [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]
    system = filter(None, [platform.platform(), device, *variables])
    parts = ["# flagtree selftest", f"Result: {summarize(cases)}."]
    if is_simulated(cases):
        parts.append("This is a simulation on the host. No device ran it, and nothing was timed.")
    if problem:
        parts += ["It ended early:", _quote(_shorten(problem))]
    parts += ["## Machine", _quote("\n".join(system)), _quote(doctor)]
    parts += _describe_benchmark(cases) + _describe_faults(cases)
    return "\n\n".join(parts).replace(f"{Path.home()}{os.sep}", f"~{os.sep}") + "\n"
