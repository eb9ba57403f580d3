"""Generated kernels and mutated IR."""

from __future__ import annotations

import nox

from nox_sessions.environment import (
    BIN,
    CONFORMANCE,
    ROOT,
    filecheck,
    install_everything,
    pytest,
    run,
)


@nox.session
def generated(session: nox.Session) -> None:
    """10,000 generated kernels against NumPy, or the seeds given as START:STOP."""
    install_everything(session)
    seeds = session.posargs[0] if session.posargs else "0:10000"
    pytest(session, CONFORMANCE / "test_generated.py", FLAGTREE_SEEDS=seeds, FLAGTREE_BACKEND="cpu")


@nox.session
def sanitize(session: nox.Session) -> None:
    """The passes under AddressSanitizer and UBSan, and the TTIR reader on mutated text."""
    install_everything(session)
    build = ROOT / "build/sanitize"
    pybind11 = session.run(BIN / "python", "-m", "pybind11", "--cmakedir", silent=True) or ""
    run(
        session, "cmake", "-S", "plugins/cpu", "-B", build, "-G", "Ninja",
        "-DCMAKE_BUILD_TYPE=Release", "-DFLAGTREE_BUILD_OPT=ON", "-DFLAGTREE_SANITIZE=ON",
        f"-DPython_EXECUTABLE={BIN / 'python'}", f"-Dpybind11_DIR={pybind11.strip()}",
    )  # fmt: skip
    run(session, "ninja", "-C", build, "flagtree-opt")
    filecheck(session, build, "core/tests/sdk", "plugins/cpu/tests/passes")
    pytest(session, "tests/test_mutated_ttir.py", FLAGTREE_OPT=str(build / "flagtree-opt"))
