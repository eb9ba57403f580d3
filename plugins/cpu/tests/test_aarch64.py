"""The examples, compiled for AArch64 and run under qemu-user with the runtime's own copies."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
import torch

import flagtree
from flagtree import launch, triton_compat
from flagtree_cpu.driver import CpuDriver
from programs import EXAMPLES, load_example

PLUGIN = Path(__file__).parents[1]
LLVM = Path(os.environ.get("LLVM_SYSPATH") or "/usr/lib/llvm-22") / "bin"
CLANG = [LLVM / "clang++", "--target=aarch64-linux-gnu", "-std=c++17", "-O2"]

pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-g++")),
    reason="needs the packages qemu-user and g++-aarch64-linux-gnu",
)


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    sources = PLUGIN / "tests/support/run_grid.cpp", PLUGIN / "lib/Runtime/Windows.cpp"
    subprocess.run([*CLANG, f"-I{PLUGIN / 'lib'}", "-c", *sources], cwd=folder, check=True)
    return list(folder.glob("*.o"))


def run_emulated(program, scratch_bytes, grid, types, values):
    memory, places, words = bytearray(), {}, []
    for kind, value in zip(types, values, strict=True):
        if kind.startswith("*"):
            storage = value.untyped_storage()
            if storage.data_ptr() not in places:
                view = torch.empty(0, dtype=torch.uint8).set_(storage).numpy()
                places[storage.data_ptr()] = len(memory), view
                memory += view.tobytes() + bytes(-len(view) % 64)
            words.append(
                f"@{places[storage.data_ptr()][0] + value.data_ptr() - storage.data_ptr()}"
            )
        elif kind != "constexpr":
            words.append(
                int.from_bytes(struct.pack("f" if kind == "fp32" else "q", value), "little")
            )
    (file := program.with_suffix(".memory")).write_bytes(memory)
    subprocess.run(
        ["qemu-aarch64", program, file, *map(str, [scratch_bytes, *grid, *words])], check=True
    )
    memory = file.read_bytes()
    for start, view in places.values():
        memoryview(view)[:] = memory[start : start + len(view)]


class EmulatedDriver(CpuDriver):
    def __init__(self, runtime, folder):
        self.utils, self.runtime, self.folder, self.programs = self, runtime, folder, []

    def get_current_target(self):
        return flagtree.target("cpu:neon")

    def get_device_properties(self, device):
        return CpuDriver.utils.get_device_properties(device)

    def get_benchmarker(self):
        return lambda work, **_: [work() or 1.0] * 3

    def load_binary(self, name, code, scratch_bytes, device):
        self.programs.append(program := self.folder / f"program{len(self.programs)}")
        program.with_suffix(".o").write_bytes(code)
        parts = program.with_suffix(".o"), *self.runtime
        subprocess.run(
            [*CLANG, "-static", f"--ld-path={LLVM / 'ld.lld'}", *parts, "-o", program], check=True
        )
        return program, program, 1, 0, 1 << 30

    def launcher_cls(self, source, metadata):
        return lambda *call: run_emulated(
            call[4],
            metadata.shared,
            call[:3],
            source.signature.values(),
            call[launch.LEADING_VALUES :],
        )


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example, runtime, tmp_path, capsys):
    previous = triton_compat.swap_active_driver(driver := EmulatedDriver(runtime, tmp_path))
    try:
        load_example(example.stem)["main"]()
    finally:
        triton_compat.swap_active_driver(previous)
    assert driver.programs and "matches torch" in capsys.readouterr().out


def test_bfmmla_and_i8mm(tmp_path):
    options = "-march=armv8.2-a+bf16+i8mm", "-DROUTINES=FLAGTREE_ARM_DOTS", f"-I{PLUGIN / 'lib'}"
    sources = PLUGIN / "tests/support/check_dots.cpp", PLUGIN / "lib/Dots/aarch64/Neon.cpp"
    linking = "-static", f"--ld-path={LLVM / 'ld.lld'}", "-o", tmp_path / "check"
    kept = PLUGIN / "lib/Runtime/PackedFactors.cpp"
    subprocess.run([*CLANG, *options, *sources, kept, *linking], check=True)
    printed = subprocess.check_output(
        ["qemu-aarch64", "-cpu", "max", tmp_path / "check"], text=True
    )
    assert printed.splitlines() == ["neon_bf16 right", "neon_i8 right"]
