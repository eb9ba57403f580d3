"""The environment that most sessions share, `.venv`, and the tools in it."""

from __future__ import annotations

import functools
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / ".venv" / "bin"
LLVM = Path(os.environ.get("LLVM_SYSPATH") or "/usr/lib/llvm-22") / "bin"
CONFORMANCE = ROOT / "core/src/flagtree/conformance"
PLUGINS = ("cpu", "nvidia", "ascend", "rpu")
HAS_GPU = bool(shutil.which("nvidia-smi"))
HAS_NPU = Path("/dev/davinci_manager").exists()
SIMULATED_ASCEND = {"FLAGTREE_BACKEND": "ascend", "FLAGTREE_SIMULATE": "1"}
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")


def run(session: nox.Session, tool: str, *arguments: str | Path, **environment: str) -> None:
    path = os.pathsep.join([str(BIN), os.environ["PATH"]])
    session.run(BIN / tool, *arguments, external=True, env={"PATH": path, **environment})


def install(session: nox.Session, *arguments: str | Path) -> None:
    if not BIN.exists():
        session.run(sys.executable, "-m", "venv", BIN.parent)
    run(session, "pip", "install", "--quiet", *arguments)


def groups(*names: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, *names)


def build_settings(option: str, plugin: str) -> list[str]:
    return [
        f"{option}=build-dir={ROOT / 'build' / plugin}",
        f"{option}=cmake.define.FLAGTREE_BUILD_OPT=ON",
        f"{option}=cmake.define.FLAGTREE_WERROR=ON",
    ]


def once_per_run(step: Callable[..., None]) -> Callable[..., None]:
    """Several sessions need the same steps, and each would otherwise repeat them."""
    done = set()

    @functools.wraps(step)
    def wrapper(session: nox.Session, *arguments: str) -> None:
        if arguments not in done:
            step(session, *arguments)
            done.add(arguments)

    return wrapper


@once_per_run
def install_core(session: nox.Session) -> None:
    install(session, *groups("build", "run"), "--editable", "core")


@once_per_run
def install_plugin(session: nox.Session, plugin: str) -> None:
    install_core(session)
    session.log(f"Building flagtree-{plugin}. The first build takes a few minutes.")
    options = "--no-build-isolation", "--no-deps", *build_settings("--config-settings", plugin)
    install(session, *options, "--editable", f"plugins/{plugin}")


@once_per_run
def install_everything(session: nox.Session) -> None:
    install(session, *groups("test"))
    for plugin in PLUGINS:
        install_plugin(session, plugin)


def filecheck(session: nox.Session, build: Path, *folders: str) -> None:
    run(session, "lit", "-sv", f"-Dbuild={build}", f"-Dllvm={LLVM}", *folders)


def pytest(session: nox.Session, *arguments: str | Path, **environment: str) -> None:
    run(session, "pytest", "-q", "-n", "auto", *arguments, **environment)
