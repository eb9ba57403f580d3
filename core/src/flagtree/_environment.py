"""The variables of the environment that `import triton` reads."""

import os

#: Those that wrap a command. See `flagtree._tools`.
_TOOLS = ("run", "sanitize", "check", "explain", "bundle")


def requested_backend() -> str:
    return os.environ.get("FLAGTREE_BACKEND", "").strip().lower()


def name_variable(tool: str, subject: str) -> str:
    """One that `tool` sets for its command."""
    return f"FLAGTREE_{tool.upper()}_{subject}"


def list_active_tools() -> list[str]:
    return [tool for tool in _TOOLS if os.environ.get(name_variable(tool, "FOLDER"))]


def requested_bundle() -> str:
    return os.environ.get("FLAGTREE_BUNDLE", "").strip()
