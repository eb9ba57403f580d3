"""Builds wheels for AArch64 on x86-64, and runs them under qemu-user."""

from __future__ import annotations

import shlex
import shutil
import sys
from pathlib import Path

import nox

from nox_sessions.distributions import repair_wheels
from nox_sessions.environment import ROOT, SIMULATED_ASCEND, groups, install, run
from nox_sessions.testing import fetch_acl_headers

_FOLDER = ROOT / "build/aarch64"
_SYSROOT, _SITE = _FOLDER / "root", _FOLDER / "site"
_WHEELS = ROOT / "dist/aarch64"
#: Debian 12's.
_PYTHON = "3.11"
#: PyPI's last CPU build for AArch64.
_TORCH = "torch==2.10.0"


def _build_plugin(session: nox.Session, plugin: str) -> None:
    definitions = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_SYSROOT": _SYSROOT,
        "CMAKE_CXX_COMPILER_TARGET": "aarch64-linux-gnu",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_STRIP": "aarch64-linux-gnu-strip",
        "FLAGTREE_TARGET_LLVM": _SYSROOT / "usr/lib/llvm-22",
        "FLAGTREE_WERROR": "ON",
        "Python_INCLUDE_DIR": _SYSROOT / f"usr/include/python{_PYTHON}",
    }
    run(
        session, "python", "-m", "build", "--no-isolation", "--wheel", "--outdir", _WHEELS,
        f"-Cbuild-dir={_FOLDER / plugin}",
        *(f"-Ccmake.define.{name}={value}" for name, value in definitions.items()),
        f"plugins/{plugin}",
        _PYTHON_HOST_PLATFORM="linux-aarch64",
        SETUPTOOLS_EXT_SUFFIX=f".cpython-{_PYTHON.replace('.', '')}-aarch64-linux-gnu.so",
    )  # fmt: skip


def _write_starter(starter: Path, program: Path) -> Path:
    """Only the system could make AArch64 programs start by themselves."""
    qemu = "qemu-aarch64", "-cpu", "neoverse-n1", "-L", _SYSROOT, "-0", starter, program
    home = f"PYTHONHOME={shlex.quote(str(_SYSROOT / 'usr'))}"
    starter.write_text(f'#!/bin/sh\n{home} exec {shlex.join(map(str, qemu))} "$@"\n')
    starter.chmod(0o755)
    return starter


def _run_under_qemu(session: nox.Session) -> None:
    python = _write_starter(_FOLDER / "python", _SYSROOT / "usr/bin/python3")
    pip = "install", "--quiet", "--upgrade", "--target", _SITE
    if not _SITE.exists():
        platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_27", "_2_28")]
        for needs in (groups("aarch64"), ("--no-deps", _TORCH)):
            run(session, "pip", *pip, *platforms, "--only-binary=:all:", *needs)
        compiler = _SITE / "ascendnpuir/bin/bishengir-compile"
        _write_starter(compiler, Path(shutil.move(compiler, f"{compiler}.aarch64")))
    # This pip runs under qemu, and so checks the wheels' tags.
    run(session, "pip", "--python", python, *pip, "--no-deps", *_WHEELS.glob("*.whl"))

    def run_python(*arguments: str | Path, **settings: str) -> None:
        session.run(python, *arguments, external=True, env={"PYTHONPATH": str(_SITE), **settings})

    for backend in ({"FLAGTREE_BACKEND": "cpu"}, SIMULATED_ASCEND):
        run_python("tests/distributions/run_examples.py", *session.posargs, **backend)
    launcher = "plugins/ascend/tests/test_launcher.py", "-k", "every_byte or two_devices"
    run_python("-m", "pytest", "-q", *launcher, FLAGTREE_ACL_HEADERS=fetch_acl_headers(session))


@nox.session
def aarch64(session: nox.Session) -> None:
    """Cross-build core, the CPU and Ascend into dist/aarch64, and run them under qemu-user."""
    if "{}.{}".format(*sys.version_info) != _PYTHON:
        session.error(f"this needs Python {_PYTHON}, the one that Debian 12 has for arm64")
    session.run("scripts/bootstrap", "qemu-user", "g++-aarch64-linux-gnu", external=True)
    if not (_SYSROOT / "usr/lib/llvm-22").exists():
        session.run("scripts/unpack-arm64", _SYSROOT, external=True)
    install(session, *groups("build"))
    shutil.rmtree(_WHEELS, ignore_errors=True)
    run(session, "python", "-m", "build", "--no-isolation", "--wheel", "--outdir", _WHEELS, "core")
    for plugin in ("cpu", "ascend"):
        _build_plugin(session, plugin)
    repair_wheels(session, _WHEELS)
    _run_under_qemu(session)
