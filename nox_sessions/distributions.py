"""Builds the wheels and sdists, and tests them in other environments."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import nox

from nox_sessions.environment import (
    PLUGINS,
    ROOT,
    SIMULATED_ASCEND,
    build_settings,
    groups,
    install,
    once_per_run,
    pytest,
    run,
)

RELEASES = ("3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0")


def repair_wheels(session: nox.Session, folder: Path) -> None:
    """auditwheel checks what each plugin needs of the system, and tags it as manylinux."""
    install(session, *groups("audit"))
    for wheel in list(folder.glob("*-linux_*.whl")):
        run(session, "auditwheel", "repair", "--wheel-dir", folder, wheel)
        wheel.unlink()


@once_per_run
def build_distributions(session: nox.Session) -> None:
    install(session, *groups("build"))
    for stale in ("dist", "core/build"):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    command = "python", "-m", "build", "--no-isolation", "--sdist", "--wheel", "--outdir", "dist"
    run(session, *command, "core")
    for plugin in PLUGINS:
        run(session, *command, *build_settings("--config-setting", plugin), f"plugins/{plugin}")
    repair_wheels(session, ROOT / "dist")


def check_distributions(session: nox.Session, *arguments: str) -> None:
    build_distributions(session)
    install(session, *groups("test"))
    pytest(
        session,
        "tests/distributions",
        "--numprocesses=0",
        *arguments,
        FLAGTREE_DIST=str(ROOT / "dist"),
    )


@nox.session
def wheels(session: nox.Session) -> None:
    """Build every wheel and sdist into dist/, and inspect them."""
    check_distributions(session, "-k", "test_contents")


@nox.session
def installs(session: nox.Session) -> None:
    """Install from the wheels, the sdists and git into new environments. Builds twice more."""
    check_distributions(session, "-k", "test_installs", *session.posargs)


@nox.session
def manual(session: nox.Session) -> None:
    """The manual's slow commands, in new environments: among them, a new plugin's."""
    build_distributions(session)
    install(session, *groups("test"))
    tests = "tests/test_manual.py", "--numprocesses=0", "-k", "slow"
    pytest(session, *tests, *session.posargs, FLAGTREE_DIST=str(ROOT / "dist"))


@nox.session(python=["3.10", "3.13"], venv_backend="venv", reuse_venv=True)
def pythons(session: nox.Session) -> None:
    """Wheels for the oldest and the newest Python, which then run an example."""
    folder = Path(session.create_tmp()).resolve()
    shutil.rmtree(folder)
    session.install(*groups("build", "run"))
    command = "python", "-m", "build", "--no-isolation", "--wheel", "--outdir", folder
    session.run(*command, "core")
    for plugin in PLUGINS:
        session.run(*command, *build_settings("--config-setting", plugin), f"plugins/{plugin}")
    repair_wheels(session, folder)
    session.install("--no-deps", "--force-reinstall", *map(str, folder.glob("*.whl")))
    session.install("flagtree-core")
    session.run("python", "tests/distributions/load_plugins.py")
    session.run("python", "examples/softmax.py")
    session.run("python", "examples/softmax.py", env=SIMULATED_ASCEND)


def install_built_wheels(session: nox.Session, triton: str, *needs: str) -> None:
    """Fills the session's own environment."""
    build_distributions(session)
    session.install(*groups("run", "test"), *needs)
    session.install("--no-deps", f"triton=={triton}")
    session.install("--no-deps", "--force-reinstall", *map(str, (ROOT / "dist").glob("*.whl")))


@nox.session(venv_backend="venv", reuse_venv=True)
@nox.parametrize("triton", RELEASES)
def matrix(session: nox.Session, triton: str) -> None:
    """What depends on Triton's release, from the same wheels on each."""
    if triton == "3.9.0" and sys.version_info < (3, 11):
        session.skip("Triton 3.9 needs Python 3.11")
    install_built_wheels(session, triton)
    tests = (
        "tests/stock",
        "tests/test_examples.py",
        "tests/test_cross_compile.py",
        "plugins/nvidia/tests",
        "tests/test_bundles.py::test_other_sizes_need_no_compilation_and_no_timing",
        "tests/test_sanitize.py::test_each_fault_is_reported_once_and_nothing_else",
        "tests/test_check.py::test_each_target_takes_its_own_branches",
        "tests/test_check.py::test_autotuning_needs_only_one_configuration_to_fit",
        "tests/test_many_machines.py::test_a_second_machine_compiles_nothing",
    )
    command = "pytest", "-q", "-n", "auto", *session.posargs
    session.run(*command, *tests)
    environment = {"FLAGTREE_BACKEND": "cpu", "FLAGTREE_SEEDS": "0:40"}
    session.run(*command, "--pyargs", "flagtree.conformance", env=environment)
