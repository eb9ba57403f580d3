"""Other projects' tests, from their checkouts, on our wheels."""

from __future__ import annotations

import os
from pathlib import Path

import nox

from nox_sessions.distributions import install_built_wheels
from nox_sessions.environment import (
    ROOT,
)

OUTSIDE = ROOT / "tests/outside"
NEWEST_TRITON = "3.9.0"
OUTSIDE_BACKEND = os.environ.get("FLAGTREE_BACKEND", "").strip().lower() or "cpu"


def find_checkout(session: nox.Session) -> Path:
    if not session.posargs:
        session.error(f"name the checkout: nox -s {session.name} -- PATH [pytest arguments]")
    return Path(session.invoked_from, session.posargs[0]).resolve()


def run_outside_suite(
    session: nox.Session,
    *arguments: str | Path,
    exceptions: str = "",
    needs: tuple[str, ...] = (),
    **environment: str,
) -> None:
    """Runs tests in the checkout that the first argument names, by default on the CPU."""
    checkout_path, extra = find_checkout(session), session.posargs[1:]
    install_built_wheels(session, "3.6.0", *needs)
    session.chdir(checkout_path)
    # Counting launches takes a hook, which would keep a GPU's launches off their usual path.
    if OUTSIDE_BACKEND != "nvidia":
        extra += [
            "-p",
            "outside_suite",
            *[f"--exceptions={OUTSIDE / exceptions}"] * bool(exceptions),
        ]
    paths = os.pathsep.join(map(str, (OUTSIDE, checkout_path / "src")))
    session.run(
        "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull,
        "--rootdir", checkout_path, "--confcutdir", checkout_path, *arguments, *extra,
        env={"FLAGTREE_BACKEND": OUTSIDE_BACKEND, "PYTHONPATH": paths, **environment},
    )  # fmt: skip


def spell_pytest(chip: str) -> tuple[str, ...]:
    return (
        "flagtree", "run", "--as", chip, "--",
        "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider", "-p", "outside_suite",
    )  # fmt: skip


def run_emulated(
    chip: str,
    session: nox.Session,
    *arguments: str | Path,
    source: str = ".",
    kernels: str = "",
    **environment: str,
) -> None:
    """Also imports each kernel file under `kernels`, a folder within `source`."""
    checkout = find_checkout(session)
    session.chdir(checkout)
    paths = OUTSIDE, checkout / source, checkout
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    if kernels:
        environment["FLAGTREE_KERNEL_FOLDER"] = str(checkout / source / kernels)
    session.run(
        *spell_pytest(chip), "-n", "auto", "--rootdir", checkout, "-p", "unbuilt_checkout",
        "--continue-on-collection-errors", *[OUTSIDE / "kernel_files.py"] * bool(kernels),
        *arguments, *session.posargs[1:], env=environment,
    )  # fmt: skip


@nox.session(venv_backend="venv", reuse_venv=True)
def triton_suite(session: nox.Session) -> None:
    """Triton's test_core.py, from a checkout of Triton 3.6."""
    tests = "python/test/unit/language/test_core.py"
    device = "cuda" if OUTSIDE_BACKEND == "nvidia" else "cpu"
    run_outside_suite(session, tests, f"--device={device}", "-n", "auto", exceptions="triton.txt")


@nox.session(venv_backend="venv", reuse_venv=True)
def liger(session: nox.Session) -> None:
    """Liger-Kernel's own tests of its main kernels, from a checkout."""
    kernels = "softmax swiglu rms_norm layer_norm geglu rope cross_entropy kl_div jsd"
    kernels += " fused_linear_cross_entropy"
    tests = [f"test/transformers/test_{kernel}.py" for kernel in kernels.split()]
    run_outside_suite(session, *tests, exceptions="liger.txt", needs=("transformers==4.57.*",))


@nox.session(venv_backend="venv", reuse_venv=True)
def liger_check(session: nox.Session) -> None:
    """`flagtree check` over four of Liger-Kernel's test files, from a checkout."""
    tests = OUTSIDE / "liger_check.py"
    run_outside_suite(session, tests, "-s", needs=("transformers==4.57.*",))


@nox.session(venv_backend="venv", reuse_venv=True)
def flaggems(session: nox.Session) -> None:
    """FlagGems' operators against torch, from a checkout."""
    tests = OUTSIDE / "flaggems_operators.py"
    run_outside_suite(
        session, tests, needs=("packaging", "pyyaml", "sqlalchemy"), GEMS_VENDOR="arm"
    )
