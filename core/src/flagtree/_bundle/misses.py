"""What happens where a bundle lacks something, as `FLAGTREE_ON_MISS` says."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from flagtree import BundleError
from flagtree._bundle import descriptions
from flagtree._bundle.storage import Entry

_POLICIES = "compile", "warn", "error"
_is_probing: ContextVar[bool] = ContextVar("is_probing", default=False)


class Missing(Exception):
    """Ends a launch within `probing`."""


@contextlib.contextmanager
def probing() -> Iterator[None]:
    """A miss within quietly ends the block."""
    token = _is_probing.set(True)
    try:
        with contextlib.suppress(Missing):
            yield
    finally:
        _is_probing.reset(token)


def read_policy() -> str:
    policy = os.environ.get("FLAGTREE_ON_MISS", "").strip().lower() or "compile"
    if policy not in _POLICIES:
        raise BundleError(f"FLAGTREE_ON_MISS must be compile, warn or error, not {policy!r}")
    return policy


def report(explain: Callable[[], str]) -> None:
    """Returns if the caller is to do without the bundle."""
    if _is_probing.get():
        raise Missing
    if (policy := read_policy()) == "error":
        raise BundleError(explain())
    if policy == "warn":
        logging.getLogger("flagtree").warning("flagtree: %s", explain())


def list_differences(wanted: descriptions.Description, entry: Entry) -> list[str]:
    ours, theirs = descriptions.flatten(wanted.family), descriptions.flatten(entry.family)
    if wanted.family["code"] != entry.family["code"]:
        differences = ["its code has changed, or a function or a global that it uses"]
    else:
        differences = []
    differences += [
        f"{name} is {ours.get(name, 'unset')}, not {theirs.get(name, 'unset')}"
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]
    return differences + wanted.list_unmet(entry.member)
