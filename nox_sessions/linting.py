"""Checks the source without running it."""

from __future__ import annotations

import nox

from nox_sessions.environment import (
    LLVM,
    groups,
    install,
    run,
)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff and clang-format on all code, and mypy on the source."""
    install(session, *groups("lint"))
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    run(session, "mypy")
    sources = session.run("git", "ls-files", "*.c", "*.cpp", "*.h", silent=True) or ""
    session.run(LLVM / "clang-format", "--dry-run", "--Werror", *sources.split(), log=False)
