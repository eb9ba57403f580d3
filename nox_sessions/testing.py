"""The tests of core and of each backend, in `.venv`."""

from __future__ import annotations

import os
import shutil
import sys
import zipfile
from pathlib import Path

import nox

from nox_sessions.environment import (
    CONFORMANCE,
    HAS_GPU,
    HAS_NPU,
    ROOT,
    SIMULATED_ASCEND,
    build_settings,
    filecheck,
    groups,
    install,
    install_everything,
    pytest,
    run,
)


@nox.session
def test(session: nox.Session) -> None:
    """Core, the SDK's passes, and what crosses packages."""
    install_everything(session)
    filecheck(session, ROOT / "build/cpu", "core/tests/sdk")
    pytest(session, "core/tests", "tests", *session.posargs)


@nox.session
def cpu(session: nox.Session) -> None:
    """flagtree-cpu."""
    install_everything(session)
    filecheck(session, ROOT / "build/cpu", "plugins/cpu/tests/passes")
    pytest(session, "plugins/cpu/tests", CONFORMANCE, *session.posargs, FLAGTREE_BACKEND="cpu")


@nox.session
def avx2(session: nox.Session) -> None:
    """The CPU's fast paths and the conformance suite, without AVX-512."""
    install_everything(session)
    tests = "plugins/cpu/tests/test_shortcuts.py", CONFORMANCE
    pytest(session, *tests, *session.posargs, FLAGTREE_BACKEND="cpu", FLAGTREE_CPU_ISA="avx2")


@nox.session
def nvidia(session: nox.Session) -> None:
    """flagtree-nvidia. Tests that need a GPU skip without one."""
    install_everything(session)
    filecheck(session, ROOT / "build/nvidia", "plugins/nvidia/tests/passes")
    pytest(session, "plugins/nvidia/tests", *session.posargs)
    if HAS_GPU:
        pytest(session, CONFORMANCE, *session.posargs, FLAGTREE_BACKEND="nvidia")


def fetch_acl_headers(session: nox.Session) -> str:
    """CANN's own headers are not public, but the torch_npu wheel has a copy."""
    folder = ROOT / "build/torch_npu"
    if not (folder / "torch_npu").exists():
        run(session, "pip", "download", "--quiet", "--no-deps", "-d", folder, *groups("acl"))
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(
                folder, [n for n in wheel.namelist() if "/include/" in n and "acl" in n]
            )
    return str(folder / "torch_npu/include")


def fetch_older_compilers(session: nox.Session) -> str:
    """Those of CANN 8.5 and 9.0."""
    folder = ROOT / "build/ascendnpu-ir"
    for release in ("1.0", "1.1"):
        if not (folder / release).exists():
            install(session, "--no-deps", "--target", folder / release, f"ascendnpu-ir=={release}")
    return str(folder)


def check_ascend(session: nox.Session, *arguments: str | Path, **environment: str) -> None:
    install_everything(session)
    install(session, "--no-deps", *groups("liger"))
    filecheck(session, ROOT / "build/ascend", "plugins/ascend/tests/passes")
    environment |= SIMULATED_ASCEND | {"FLAGTREE_ACL_HEADERS": fetch_acl_headers(session)}
    environment["FLAGTREE_OLDER_COMPILERS"] = fetch_older_compilers(session)
    pytest(session, "plugins/ascend/tests", CONFORMANCE, *arguments, **environment)


@nox.session
def ascend_quick(session: nox.Session) -> None:
    """flagtree-ascend in simulation, without its slowest tests."""
    slow = "test_a_long_unrolled_loop or test_random_numbers or 50257"
    check_ascend(session, "-k", f"not ({slow})", *session.posargs, FLAGTREE_SEEDS="0:10")


@nox.session
def ascend(session: nox.Session) -> None:
    """All of flagtree-ascend: in simulation, beside Huawei's Triton, and on an NPU if present."""
    check_ascend(session, *session.posargs)
    peer = ROOT / "build/triton-ascend"
    session.run(sys.executable, "-m", "venv", peer, external=True)
    session.run(peer / "bin/pip", "install", "--quiet", "--no-deps", *groups("peer"), external=True)
    run(session, "python", "benchmarks/ascend.py", peer / "bin/python")
    if HAS_NPU:
        # torch_npu refuses a CUDA build of torch.
        install(session, "torch==2.13.0+cpu", "torch_npu==2.13.*")
        tests = "plugins/ascend/tests", CONFORMANCE, "--numprocesses=0"
        pytest(session, *tests, *session.posargs, FLAGTREE_BACKEND="ascend", FLAGTREE_SIMULATE="0")


@nox.session
def rpu(session: nox.Session) -> None:
    """flagtree-rpu and its runner: in simulation, and on a board if there is one."""
    install_everything(session)
    filecheck(session, ROOT / "build/rpu", "plugins/rpu/tests/passes")
    tests = "plugins/rpu/tests", "tools/launch_runner/tests", CONFORMANCE
    seeds = os.environ.get("FLAGTREE_SEEDS", "0:60")
    simulated = {"FLAGTREE_BACKEND": "rpu", "FLAGTREE_SIMULATE": "1", "RPU_LK_REQUIRE": "0"}
    pytest(session, *tests, FLAGTREE_SEEDS=seeds, **simulated)
    on_board = [f"plugins/rpu/tests/test_{name}.py" for name in ("board", "rpu_kernels")]
    pytest(session, *on_board, "--numprocesses=0", "-rs", *session.posargs, FLAGTREE_SIMULATE="0")


@nox.session
def plugins(session: nox.Session) -> None:
    """Build the plugin of `flagtree new`, and that of the last release, and test each."""
    install_everything(session)
    folder = ROOT / "build/plugins"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "tests/released", folder / "released")
    with session.chdir(folder):
        run(session, "flagtree", "new", "acme")
    for name, place in (("acme", folder), ("acme-released", folder / "released")):
        plugin, site = place / "flagtree-acme", place / "site"
        # With the settings of our own plugins, ccache has the SDK's objects.
        settings = build_settings("--config-settings", name)
        settings.append(f"--config-settings=cmake.define.CMAKE_MODULE_PATH={ROOT / 'core/sdk'}")
        install(session, "--no-build-isolation", "--no-deps", "--target", site, *settings, plugin)
        environment = {"FLAGTREE_BACKEND": "acme", "PYTHONPATH": str(site)}
        environment["FLAGTREE_SEEDS"] = os.environ.get("FLAGTREE_SEEDS", "0:40")
        pytest(session, plugin / "tests", CONFORMANCE, *session.posargs, **environment)
