"""The programs in `benchmarks/`."""

from __future__ import annotations

import nox

from nox_sessions.environment import (
    HAS_GPU,
    groups,
    install,
    install_everything,
    run,
)


@nox.session
def bench(session: nox.Session) -> None:
    """Run the named files of benchmarks/, or those that this machine can."""
    install_everything(session)
    install(session, *groups("bench"))
    install(session, "--no-deps", *groups("liger"))
    usable = ["import_time", "cpu", *HAS_GPU * ["nvidia", "nvidia_libraries", "nvidia_vendor"]]
    for name in session.posargs or usable:
        if name in ("cpu_libraries", "nvidia_libraries", "nvidia_bundles"):
            # The servers' dependencies would replace torch and Triton. The kernels need only these.
            install(session, "einops", "packaging", "pyyaml", "sqlalchemy==2.0.48")
            install(session, "--no-deps", *groups("libraries"))
        run(session, "python", f"benchmarks/{name}.py")
