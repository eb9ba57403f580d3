"""Builds, checks and measures FlagTree. `nox --list` shows the sessions.

Most sessions share one environment, `.venv`, and build folders under `build/` that are kept.
"""

import sys
from pathlib import Path

import nox

# nox loads this file by its path, so its folder is not searched for modules.
sys.path.insert(0, str(Path(__file__).resolve().parent))

# Importing a module registers its sessions.
from nox_sessions import (  # noqa: F401
    ascend_libraries,
    benchmarking,
    building,
    cross_building,
    distributions,
    fuzzing,
    linting,
    nvidia_libraries,
    outside_suites,
    testing,
)

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "test", "cpu", "nvidia", "ascend_quick", "rpu", "plugins", "wheels"]
# The other sessions have the newest release.
nox.options.sessions += ["matrix(triton='3.6.0')"]
