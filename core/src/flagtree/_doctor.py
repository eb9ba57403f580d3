"""`flagtree doctor`: what is installed, which backend is chosen, and what is missing."""

from __future__ import annotations

import logging
import platform
from dataclasses import dataclass, field
from importlib import metadata

from flagtree import BackendError, triton_compat

#: The distributions that hold Triton as its own project, or PyTorch, builds it.
_STOCK_TRITON = {"triton", "pytorch-triton", "pytorch-triton-rocm", "triton-rocm"}


@dataclass
class PluginReport:
    name: str
    distribution: str
    version: str
    #: "ready", "no device" or "broken".
    status: str
    detail: str
    remedy: str
    #: What has compiled a kernel, for a plugin that needs a vendor's tools.
    compiler: str = ""


@dataclass
class Problem:
    problem: str
    remedy: str


@dataclass
class Report:
    versions: dict[str, str | None]
    backend: str | None = None
    reason: str = ""
    plugins: list[PluginReport] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _find_forks() -> list[Problem]:
    """A vendor's fork installs its files over Triton's."""
    owners = set(metadata.packages_distributions().get("triton", ()))
    return [
        Problem(
            f"{owner}, a fork of Triton, is installed over it",
            f"pip uninstall {owner}, "
            f"then pip install --force-reinstall {triton_compat.REQUIREMENT}",
        )
        for owner in sorted(owners - _STOCK_TRITON)
    ]


def _examine_plugins(report: Report) -> None:
    from flagtree import _registry, _selection

    if failure := _registry.unsupported_triton():
        report.problems.append(Problem(failure.cause, failure.remedy))
    for name, found in _registry.installed().items():
        if isinstance(found.outcome, _registry.Failure):
            state = "broken", found.outcome.cause, found.outcome.remedy
        else:
            probe = _selection.probe(name)
            state = "ready" if probe.present else "no device", probe.detail, probe.remedy
        report.plugins.append(PluginReport(name, found.distribution, found.version, *state))
        if not _selection.is_off() and (attempt := getattr(found.outcome, "try_compiler", None)):
            try:
                report.plugins[-1].compiler = attempt()
            except Exception as error:
                cause, _, remedy = str(error).partition("Remedy: ")
                problem = f"{name} cannot compile a kernel: {cause.strip()}"
                report.problems.append(
                    Problem(problem, remedy or f"reinstall {found.distribution}")
                )


def _examine_choice(report: Report) -> None:
    from flagtree import _registry, _selection

    if _selection.is_off():
        report.backend, report.reason = "off", _selection.why_off()
        return
    try:
        choice = _selection.choose()
        report.backend, report.reason = choice.backend, choice.reason
    except BackendError as error:
        report.reason = str(error)
    has_host = any(not plugin.is_accelerator for plugin in _registry.working().values())
    if report.backend is None and not has_host:
        report.problems.append(Problem("no plugin runs on the host", "install flagtree-cpu"))


def examine() -> Report:
    report = Report({name: _version(name) for name in ("flagtree-core", "triton", "torch")})
    report.versions["python"] = platform.python_version()
    if report.versions["torch"] is None:
        report.problems.append(
            Problem("torch, which supplies tensors, is missing", "pip install torch")
        )
    report.problems += _find_forks()
    try:
        report.versions["triton"] = triton_compat.version()
    except Exception as error:
        report.reason = f"importing Triton raised {type(error).__name__}: {error}"
        report.problems.append(
            Problem(report.reason, f"pip install --force-reinstall {triton_compat.REQUIREMENT}")
        )
        return report
    # The report already says what the plugins and the choice would warn of.
    logging.getLogger("flagtree").setLevel(logging.ERROR)
    _examine_plugins(report)
    _examine_choice(report)
    return report


def render(report: Report) -> str:
    lines = [
        ", ".join(f"{name} {version or 'missing'}" for name, version in report.versions.items())
    ]
    lines += ["", f"Backend: {report.backend or 'none'}", f"  because {report.reason}"]
    lines += ["", "Plugins:" if report.plugins else "Plugins: none"]
    for plugin in report.plugins:
        origin = f"{plugin.distribution} {plugin.version}"
        lines.append(f"  {plugin.name} ({origin}): {plugin.status}: {plugin.detail}")
        if plugin.compiler:
            lines.append(f"    {plugin.compiler}")
        if plugin.remedy:
            lines.append(f"    remedy: {plugin.remedy}")
    if report.problems:
        lines += ["", "Problems:"]
    for problem in report.problems:
        lines += [f"  {problem.problem}", f"    remedy: {problem.remedy}"]
    return "\n".join(lines)
