"""Calls of the vendor's compiler and of the runner on a board, against test doubles of both."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from flagtree_rpu import chip, launcher, toolchain
from programs import WITHOUT_TORCH, run, run_source

PRELUDE = """
import json, triton, triton.language as tl, flagtree

@triton.jit
def double(x_ptr, factor):
    tl.store(x_ptr + tl.arange(0, 16), tl.load(x_ptr + tl.arange(0, 16)) * factor)

def build():
    source = triton.compiler.ASTSource(double, {"x_ptr": "*fp16", "factor": "fp32"})
    asm = triton.compile(source, flagtree.target("rpu")).asm
    print(json.dumps({k: v if isinstance(v, str) else v.hex() for k, v in asm.items()}))
"""
PUBLISHED_FLAGS = (
    "-O2 -std=c++17 -fno-exceptions --rpu-elf={elf} --target=rpu-rhino-rpuhsa --rpu-device-only "
    "--rpuas-path={assembler} -mllvm -disable-lsr -mllvm -enable-int2short=true "
    "-mllvm -dse-memoryssa-scanlimit=5000 -mllvm -structurizecfg-reorder-region "
    "-mllvm -machine-sink-split=0 -mllvm -hoist-cheap-insts=true "
    "-mllvm -rpu-convert-loopstep-to-repeat -mllvm -simplifycfg-max-small-block-size=0 "
    "-c triton_double.rc"
)
ELF = b"\x7fELF kernel"


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def write_compiler(path):
    double = Path(__file__).parent / "support/fake_compiler.py"
    return write_script(path, f'exec {shlex.join([sys.executable, str(double)])} "$0" "$@"')


@pytest.fixture
def root(tmp_path):
    write_compiler(tmp_path / "the root/bin/clang")
    write_script(tmp_path / "the root/bin/rpuasm", "")
    return tmp_path / "the root"


@pytest.fixture
def program(root, tmp_path):
    def program(text="build()", torch=WITHOUT_TORCH, **environment):
        defaults = {"RPU_LLVM_ROOT": f" {root} ", "LOG": tmp_path / "log", "FLAGTREE_SIMULATE": "0"}
        defaults["TRITON_CACHE_DIR"] = tmp_path / "cache"
        return run_source(tmp_path, torch, PRELUDE, text, **defaults | environment)

    return program


def read_calls(folder):
    return [json.loads(line) for line in (folder / "log").read_text().splitlines()]


def test_flags_files_and_stages(program, root, tmp_path):
    asm = json.loads(program(RPU_OUTPUT_ELF="1"))
    assembler = root / "bin/rpuasm"
    assert read_calls(tmp_path) == [
        [
            "clang",
            [word.format(elf=elf, assembler=assembler) for word in PUBLISHED_FLAGS.split()],
            True,
            asm["rpurc"],
        ]
        for elf in (1, 0)
    ]
    assert (asm["rpubin"], asm["rpuelf"]) == (bytes(range(16)).hex(), ELF.hex())
    assert asm["rpuinstr"].split() == ["0706050403020100", "0f0e0d0c0b0a0908"]
    assert "rpu.store" in asm["rpuexec"]


def test_the_cache_knows_the_compiler_and_the_switch(program, tmp_path):
    assert "rpuelf" not in json.loads(program())
    program()
    assert len(read_calls(tmp_path)) == 1
    program(VERSION="2")
    assert len(read_calls(tmp_path)) == 2
    assert "rpuelf" in json.loads(program(RPU_OUTPUT_ELF="ON"))


def test_hxcc(program, root, tmp_path):
    (root / "bin/clang").rename(root / "bin/hxcc")
    assert json.loads(program())["rpubin"] == ELF.hex()
    assert read_calls(tmp_path)[0][:2] == ["hxcc", ["-O2", "-c", "triton_double.rc"]]


def test_variables_that_name_each_tool(program, tmp_path):
    compiler, assembler = write_compiler(tmp_path / "cc"), write_script(tmp_path / "as", "")
    program(RPU_CLANG=compiler, RPU_ASM_PATH=assembler)
    ((name, flags, *_),) = read_calls(tmp_path)
    assert name == "cc" and f"--rpuas-path={assembler}" in flags


def test_the_source_needs_no_toolchain(program):
    warning, asm = program(RPU_LLVM_ROOT="").splitlines()
    assert "RPU_LLVM_ROOT is not set" in warning
    assert "__rprog__ void triton_double(half *v0, half v1)" in json.loads(asm)["rpurc"]


@pytest.mark.parametrize(
    "environment, message",
    [
        (
            {"RPU_LLVM_ROOT": "/nowhere"},
            "BackendError: RPU_LLVM_ROOT is '/nowhere', which has none",
        ),
        ({"RPU_CLANG": "/nowhere"}, "BackendError: RPU_CLANG is '/nowhere'"),
        ({"RPU_ASM_PATH": "/nowhere"}, "BackendError: RPU_ASM_PATH is '/nowhere'"),
        ({"FAULT": "error"}, "clang failed\ntriton_double.rc:1:1: error: planted"),
        ({"FAULT": "crash"}, "clang crashed (Segmentation fault)"),
        ({"FAULT": "hang", "FLAGTREE_RPU_TIMEOUT": "1"}, "did not end within 1 s"),
        ({"FAULT": "silence"}, "wrote no triton_double-*.bin"),
        ({"FAULT": "cut"}, "15 bytes, which are not whole instructions"),
        ({"FAULT": "not ELF", "RPU_OUTPUT_ELF": "1"}, "is not an ELF file"),
    ],
)
def test_failures(program, environment, message):
    assert message in program(status=1, **environment)


LAUNCH = """
import os, torch
x = torch.zeros(20).half()
for change in {changes}:
    os.environ.update(change)
    try:
        double[(2, 3)](x[4:], 2.5)
    except (flagtree.LaunchError, flagtree.BackendError) as error:
        print(error)
"""


def test_launches_on_a_board(program, tmp_path):
    log = shlex.quote(str(tmp_path / "launches"))
    runner = write_script(
        tmp_path / "runner", f'echo "$(tail -c 6 program) $*" >> {log}\neval "$THEN"'
    )
    write_script(tmp_path / "bin/sudo", f'echo sudo "$1" >> {log}; shift; exec "$@"')
    changes = [
        {},
        {"RPU_LK_SUDO": "1", "THEN": "echo planted; exit 7"},
        {"RPU_LK_SUDO": "0", "THEN": "sleep 100", "FLAGTREE_RPU_TIMEOUT": "1"},
        {"RPU_LK_RUNNER": "/nowhere"},
    ]
    output = program(
        LAUNCH.format(changes=changes), torch="", FLAGTREE_BACKEND="rpu", TRITON_RPU_ACTIVE="1",
        RPU_LK_RUNNER=runner, PATH=f"{tmp_path / 'bin'}:/usr/bin:/bin",
    )  # fmt: skip
    assert output.splitlines() == [
        "launching 'double': launch_kernel_runner failed",
        "planted",
        "launching 'double': launch_kernel_runner did not end within 1 s (FLAGTREE_RPU_TIMEOUT)",
        "RPU_LK_RUNNER is '/nowhere', which is not a program",
    ]
    launch = "kernel --grid 2,3,1 ./program triton_double hold:40:0 at:0:8 f16:2.5"
    default = ["sudo -n"] * (not os.access(chip.DEVICE, os.R_OK | os.W_OK))
    expected = [*default, launch, "sudo -n", launch, launch]
    assert (tmp_path / "launches").read_text().splitlines() == expected


def test_a_bundle_launches_without_the_vendors_compiler(program, root, tmp_path):
    source, bundle = LAUNCH.format(changes=[{}]), tmp_path / "bundle"
    program(source, torch="", FLAGTREE_BACKEND="cpu")
    command = "--target", "rpu", "--", sys.executable, tmp_path / "program.py"
    settings = {"FLAGTREE_BACKEND": "cpu", "FLAGTREE_SIMULATE": "0", "LOG": tmp_path / "log"}
    recording = "-m", "flagtree", "bundle", "record", bundle, *command
    assert "its compiler is missing" in run(*recording, status=1, **settings)
    run(*recording, RPU_LLVM_ROOT=root, **settings)
    log = shlex.quote(str(tmp_path / "launches"))
    runner = write_script(tmp_path / "runner", f'echo "$(tail -c 6 program) $*" > {log}')
    program(
        source, torch="", FLAGTREE_BACKEND="rpu", TRITON_RPU_ACTIVE="1", RPU_LLVM_ROOT="",
        RPU_LK_RUNNER=runner, RPU_LK_SUDO="0", FLAGTREE_BUNDLE=bundle, FLAGTREE_ON_MISS="error",
    )  # fmt: skip
    launch = "kernel --grid 2,3,1 ./program triton_double hold:40:0 at:0:8 f16:2.5\n"
    assert (tmp_path / "launches").read_text() == launch


@pytest.mark.parametrize(
    "setting, has_sudo, has_access, expected",
    [
        ("", True, False, True),
        ("", True, True, False),
        ("", False, False, False),
        ("1", True, True, True),
        ("OFF", True, False, False),
    ],
)
def test_sudo_is_the_default_where_the_board_needs_it(
    setting, has_sudo, has_access, expected, tmp_path, monkeypatch
):
    runner = write_script(tmp_path / "runner", "")
    if has_sudo:
        write_script(tmp_path / "sudo", "")
    monkeypatch.setattr(chip, "DEVICE", Path(runner) if has_access else tmp_path / "closed")
    variables = {"RPU_LK_SUDO": setting, "RPU_LK_RUNNER": runner, "PATH": tmp_path}
    for name, value in (variables | {"FLAGTREE_SIMULATE": 0}).items():
        monkeypatch.setenv(name, str(value))
    command = launcher._start_command(SimpleNamespace(has_device_binary=True))
    assert command == ["sudo", "-n"] * expected + [str(runner)]


def test_the_time_limit_holds_for_a_runner_that_only_root_can_end(tmp_path, monkeypatch):
    def refuse(group, number):
        groups.append(group)
        raise PermissionError

    groups, kill = [], os.killpg
    monkeypatch.setattr(os, "killpg", refuse)
    monkeypatch.setenv("FLAGTREE_RPU_TIMEOUT", "0.1")
    failure = toolchain.run(["sleep", "5"], str(tmp_path)).failure
    kill(*groups, signal.SIGKILL)
    assert failure.endswith(f"only root can end its process {groups[0]}")


@pytest.mark.parametrize(
    "flags, environment, status, message",
    [
        ([], {}, 0, "there is no /dev/rpu"),
        (["--require-board"], {}, 1, "there is no /dev/rpu"),
        (
            [],
            {"TRITON_RPU_ACTIVE": "1", "RPU_LK_REQUIRE": "1"},
            1,
            "launch_kernel_runner is missing",
        ),
    ],
)
@pytest.mark.skipif(Path("/dev/rpu").exists(), reason="there is a board")
def test_the_smoke_test_says_what_is_missing(program, flags, environment, status, message):
    arguments = [str(Path(__file__).with_name("test_board.py")), "-rs", "-k", "relu", *flags]
    text = f"import pytest; raise SystemExit(pytest.main({arguments}))"
    assert message in program(text, torch="", status=status, **environment)
