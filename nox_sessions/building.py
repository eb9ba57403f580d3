"""Builds the plugins into `.venv`."""

from __future__ import annotations

import nox

from nox_sessions.environment import (
    HAS_GPU,
    HAS_NPU,
    PLUGINS,
    install_plugin,
    run,
)


@nox.session
def build(session: nox.Session) -> None:
    """Build the named plugins, or all, into .venv."""
    for plugin in session.posargs or PLUGINS:
        install_plugin(session, plugin)


@nox.session
def example(session: nox.Session) -> None:
    """Build what this machine can use, and run an example."""
    for plugin in ["cpu"] + HAS_GPU * ["nvidia"] + HAS_NPU * ["ascend"]:
        install_plugin(session, plugin)
    run(session, "flagtree", "doctor")
    run(session, "python", "examples/softmax.py")
