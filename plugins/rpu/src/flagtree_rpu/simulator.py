"""Builds kernels, and the runner with the host model as its runtime, with the host's compiler."""

from __future__ import annotations

import functools
import hashlib
import os
import tempfile
import threading
from pathlib import Path

from flagtree import BackendError, triton_compat
from flagtree_rpu import _native, toolchain

_SOURCES = Path(_native.__file__).parent / "sources"
_lock = threading.Lock()


def find_compiler() -> str:
    compiler = toolchain.find_program("CXX", *map(Path, ("c++", "g++", "clang++")))
    if not compiler:
        raise BackendError("simulating the RPU needs a C++17 compiler: install g++, or set CXX")
    return compiler


@functools.cache
def digest() -> str:
    files = sorted(path for path in _SOURCES.rglob("*") if path.is_file())
    compiler = toolchain.identify(find_compiler()).encode()
    return hashlib.sha256(b"".join([compiler, *map(Path.read_bytes, files)])).hexdigest()


def _start_command() -> list[str]:
    return [find_compiler(), "-std=c++17", "-w", f"-I{_SOURCES / 'include'}", "-o", "product"]


def compile_kernel(entry: str, source: str) -> bytes:
    command = [*_start_command(), "-shared", "-fPIC", f"-DRPU_KERNEL={entry}"]
    command += ["-include", f"{entry}.rc", str(_SOURCES / "entry.cpp")]
    return toolchain.build(command, entry, source, "product")


def _build_runner() -> bytes:
    sources = [str(path) for part in ("lib", "runner") for path in (_SOURCES / part).glob("*.cpp")]
    # Kernels find the model's intrinsics in the program itself.
    command = [*_start_command(), "-O2", "-ffp-contract=off", "-rdynamic", *sources, "-ldl"]
    return toolchain.build(command, toolchain.RUNNER, "", "product")


@functools.cache
def _install_runner() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, toolchain.RUNNER)
    path.write_bytes(triton_compat.fetch_from_cache(digest(), toolchain.RUNNER, _build_runner))
    path.chmod(0o700)
    return folder


def find_runner() -> str:
    """It is built once for each kernel cache."""
    with _lock:
        return os.path.join(_install_runner().name, toolchain.RUNNER)
