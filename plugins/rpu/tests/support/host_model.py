"""Builds the host model, the runner and kernels, once a process, and launches them."""

import atexit
import functools
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[4]
MODEL = ROOT / "plugins/rpu/model"
RUNNER = ROOT / "tools/launch_runner"
CXX = os.environ.get("CXX", "c++")
SCALARS = {np.uint16: "u16", np.uint32: "u32", np.float16: "f16"}


class ToolError(Exception):
    """A compiler, CMake or the runner failed; the message is its output."""


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise ToolError(f"exit code {done.returncode}\n{done.stdout}{done.stderr}")


@functools.cache
def scratch():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def cmake_build(source, build, *options, target="all"):
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
    run(cmake, "-S", source, "-B", build, "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", *options)
    run(cmake, "--build", build, "--target", target)


@functools.cache
def runner():
    """The runner, built alone against the installed model as it is against the vendor's SDK."""
    prefix = scratch() / "prefix"
    options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DCMAKE_PREFIX_PATH={prefix}"]
    cmake_build(
        MODEL, scratch() / "model", *options, "-DCMAKE_BUILD_TYPE=Release", target="install"
    )
    cmake_build(RUNNER, scratch() / "runner", *options, target="install")
    return prefix / "bin/launch_kernel_runner"


def compile_library(*arguments):
    library = Path(tempfile.mkdtemp(dir=scratch())) / "library.so"
    run(CXX, "-std=c++17", "-shared", "-fPIC", "-I", MODEL / "include", *arguments, "-o", library)
    return library


@functools.cache
def compile_kernel(source, name):
    return compile_library(f"-DRPU_KERNEL={name}", "-include", source, MODEL / "entry.cpp")


class Ddr:
    """Passes an array as a DDR_large."""

    def __init__(self, array):
        self.array = array


def launch(source, name, *arguments, grid=(1,)):
    """Runs a kernel on NumPy arrays, which are updated in place, and NumPy scalars."""
    with tempfile.TemporaryDirectory() as folder:
        words, files = [], {}
        for index, argument in enumerate(arguments):
            if type(argument) in SCALARS:
                words.append(f"{SCALARS[type(argument)]}:{argument.item()}")
                continue
            in_ddr = isinstance(argument, Ddr)
            path = Path(folder) / str(index)
            files[path] = array = argument.array if in_ddr else argument
            array.tofile(path)
            words.append(f"{'ddr-inout' if in_ddr else 'inout'}:{array.nbytes}:{path}")
        program = compile_kernel(source, name)
        run(runner(), "--grid", ",".join(map(str, grid)), program, name, *words)
        for path, array in files.items():
            array[...] = np.fromfile(path, array.dtype).reshape(array.shape)


def poisoned(*shape):
    return np.full(shape, np.nan, np.float16)
