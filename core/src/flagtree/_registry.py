"""Finds and loads the installed plugins. A plugin that fails is recorded, never raised."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

from flagtree import triton_compat
from flagtree._errors import BackendError
from flagtree.plugin import INTERFACE_VERSION, Language, Plugin

ENTRY_POINT_GROUP = "flagtree.backends"


@dataclass(frozen=True)
class Failure:
    cause: str
    remedy: str
    error: BaseException | None = None


@dataclass(frozen=True)
class Installed:
    distribution: str
    version: str
    outcome: Plugin | Failure


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def unsupported_triton() -> Failure | None:
    if triton_compat.is_supported():
        return None
    oldest, newest = map(_dotted, (triton_compat.OLDEST_RELEASE, triton_compat.NEWEST_RELEASE))
    return Failure(
        f"Triton {triton_compat.version()} is not supported, only {oldest} to {newest}",
        f"pip install {triton_compat.REQUIREMENT}",
    )


def _load(entry: EntryPoint, distribution: str) -> Plugin | Failure:
    try:
        module = entry.load()
        major, minor = module.INTERFACE_VERSION
        if major != INTERFACE_VERSION[0] or minor > INTERFACE_VERSION[1]:
            return Failure(
                f"it was built for plugin interface {major}.{minor}, "
                f"but flagtree-core offers {_dotted(INTERFACE_VERSION)}",
                f"install releases of flagtree-core and {distribution} that belong together",
            )
        plugin = module.load()
        if not isinstance(plugin, Plugin):
            raise TypeError(f"load() returned {type(plugin).__name__}, not a Plugin")
    except (Exception, SystemExit) as error:
        return Failure(
            f"loading it raised {type(error).__name__}: {error}",
            f"reinstall {distribution}, or uninstall it",
            error,
        )
    return plugin


@functools.cache
def installed() -> dict[str, Installed]:
    found: dict[str, Installed] = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        name = entry.name.lower()
        distribution, version = (entry.dist.name, entry.dist.version) if entry.dist else (name, "")
        outcome = unsupported_triton() or _load(entry, distribution)
        if name in found:
            rival = found[name].distribution
            outcome = Failure(
                f"both {rival} and {distribution} provide it", "pip uninstall one of the two"
            )
        found[name] = Installed(distribution, version, outcome)
    return found


def working() -> dict[str, Plugin]:
    outcomes = {name: found.outcome for name, found in installed().items()}
    return {name: plugin for name, plugin in outcomes.items() if isinstance(plugin, Plugin)}


def languages() -> list[Language]:
    return [plugin.language for plugin in working().values() if plugin.language]


def broken() -> dict[str, Failure]:
    outcomes = {name: found.outcome for name, found in installed().items()}
    return {name: failure for name, failure in outcomes.items() if isinstance(failure, Failure)}


def require(name: str) -> Plugin:
    """The plugin `name`. Raises `BackendError` with the cause if it is absent or broken."""
    if name in working():
        return working()[name]
    if failure := broken().get(name):
        raise BackendError(
            f"the backend {name!r} cannot be used: {failure.cause}. Remedy: {failure.remedy}"
        ) from failure.error
    raise BackendError(
        f"unknown backend {name!r}: no plugin of that name is installed. "
        f"Installed plugins: {', '.join(installed()) or 'none'}"
    )
