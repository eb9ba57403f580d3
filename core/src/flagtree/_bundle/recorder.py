"""What `flagtree bundle record` changes in a process that imports Triton."""

from importlib import import_module
from typing import Any

from flagtree._tools import targets
from flagtree.triton_compat import running, watching


def _defer(name: str) -> Any:
    """Recording needs all of Triton, whose import is still under way."""
    return lambda *given: getattr(import_module("flagtree._bundle.recording"), name)(*given)


def install() -> None:
    running.watch_results(_defer("record_result"))
    if targets.get_requested("bundle"):
        watching.watch_launches(_defer("record_for_absent"))
