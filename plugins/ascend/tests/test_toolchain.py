"""Compiling without a device, and stand-ins for a bishengir-compile that misbehaves."""

import shlex
import subprocess
import time
from pathlib import Path

import pytest
import triton
import triton.language as tl

import flagtree
from flagtree_ascend import chips, toolchain


@triton.jit
def double(x_ptr):
    tl.store(x_ptr + tl.arange(0, 64), 2 * tl.load(x_ptr + tl.arange(0, 64)))


def compile_for(chip="910B2", pointer="*fp32"):
    source = triton.compiler.ASTSource(double, {"x_ptr": pointer})
    return triton.compile(source, flagtree.target(f"ascend:{chip}"))


@pytest.fixture
def install_cann(tmp_path, monkeypatch):
    """Installs a compiler that reports `version`, and otherwise runs `script`."""

    def install(version, script):
        tool = tmp_path / f"CANN {version}" / "bin" / "bishengir-compile"
        tool.parent.mkdir(parents=True)
        tool.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo {version}\n{script}\n')
        tool.chmod(0o755)
        monkeypatch.setenv("ASCEND_HOME_PATH", str(tool.parents[1]))

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return install


def test_without_cann_compilation_stops_at_hivm():
    if toolchain.find().hivmc:
        pytest.skip("CANN is installed")
    kernel = compile_for()
    assert "hivm.hir" in kernel.asm["hivm"] and not kernel.metadata.has_device_binary
    assert 256 <= kernel.metadata.ub_bytes < 4096
    assert kernel.metadata.l1_bytes == kernel.metadata.l0c_bytes == 0


def test_canns_compiler_is_preferred_and_its_version_keys_the_cache(install_cann, tmp_path):
    real, log = toolchain.find().compiler, tmp_path / "runs"
    for version in ("8.0", "8.1"):
        install_cann(version, f'echo {version} >> "{log}"; exec "{real}" "$@"')
        assert compile_for().hash == compile_for().hash
    assert log.read_text().split() == ["8.0", "8.1"]


def test_a_crash_comes_with_a_reproducer(install_cann):
    install_cann("8.0", 'grep -q "func.func @double" "$1" && kill -SEGV $$')
    with pytest.raises(flagtree.CompileError, match=r"test_toolchain.py:\d+.* crashed") as raised:
        compile_for()
    command = str(raised.value).partition("To reproduce it: ")[2]
    assert Path(shlex.split(command)[1], "kernel.mlir").exists()
    assert subprocess.run(command, shell=True).returncode in (-11, 139)


def test_a_hang_is_ended_with_its_children(install_cann, monkeypatch, tmp_path):
    install_cann("8.0", f'(sleep 1; touch "{tmp_path}/survived") & sleep 100')
    monkeypatch.setenv("FLAGTREE_ASCEND_TIMEOUT", " 0.5 ")
    with pytest.raises(flagtree.CompileError, match=r"did not end within 0.5 s(.|\n)*reproduce"):
        compile_for()
    time.sleep(1)
    assert not (tmp_path / "survived").exists()


def test_an_overflow_that_smaller_sub_tiles_do_not_cure(install_cann):
    install_cann("8.0", "echo ub overflow, requires 2097152 bits while 1572864 bits; exit 1")
    with pytest.raises(triton.OutOfResources, match="UB, Required: 262144, Hardware limit: 196608"):
        compile_for()


def test_float64_is_refused_with_its_line():
    with pytest.raises(flagtree.CompileError, match=r"test_toolchain.py:\d+.*float64"):
        compile_for(pointer="*fp64")


def test_chip_names():
    for name in ("ascend:910b4", "Ascend: Ascend910B4 "):
        assert flagtree.target(name).arch == "Ascend910B4"
    with pytest.raises(flagtree.BackendError, match="910_9391"):
        flagtree.target("ascend:950")


@pytest.mark.parametrize("chip, cube_cores", [("910_9363", 20), ("910_9391", 24), ("910B4-1", 20)])
def test_the_vendors_compiler_takes_the_chip(chip, cube_cores):
    kernel = compile_for(chip)
    assert kernel.metadata.target.arch == f"Ascend{chip}" and "hivm.hir" in kernel.asm["hivm"]
    assert chips.find(chip).cube_cores == cube_cores
