"""Finds and runs the vendor's compiler, which turns Layer0 C++ into the chip's code."""

from __future__ import annotations

import functools
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from flagtree import BackendError, CompileError, vendor_tools

_DEFAULT_ROOT = "/opt/rpu/llvm"
_COMPILERS = ("bin/clang", "build/bin/clang", "bin/hxcc")
_LLVM_FLAGS = (
    "-disable-lsr", "-enable-int2short=true", "-dse-memoryssa-scanlimit=5000",
    "-structurizecfg-reorder-region", "-machine-sink-split=0", "-hoist-cheap-insts=true",
    "-rpu-convert-loopstep-to-repeat", "-simplifycfg-max-small-block-size=0",
)  # fmt: skip
INSTRUCTION_BYTES = 8
RUNNER = "launch_kernel_runner"
MISSING = "RPU_LLVM_ROOT is not set, so there is no compiler for the RPU"
REMEDY = "set RPU_LLVM_ROOT to the folder that has the vendor's bin/clang or bin/hxcc"


def run(command: list[str], folder: str) -> vendor_tools.Outcome:
    return vendor_tools.run(command, folder, "FLAGTREE_RPU_TIMEOUT", 120)


def build(command: list[str], entry: str, source: str, product: str) -> bytes:
    """Runs a compiler beside `<entry>.rc`, and returns the newest file that matches `product`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{entry}.rc").write_text(source, encoding="utf-8")
        outcome = run(command, folder)
        made = sorted(Path(folder).glob(product), key=lambda path: path.stat().st_mtime_ns)
        if outcome.status == 0 and made:
            return made[-1].read_bytes()
    failure = outcome.failure if outcome.status != 0 else f"wrote no {product}"
    raise CompileError(
        f"compiling {entry}.rc: {command[0]} {failure}\n{outcome.output[-2000:]}".strip()
    )


def _describe_file(path: str) -> str:
    file = Path(path).stat()
    return f"{path}-{file.st_size}-{file.st_mtime_ns}"


@functools.cache
def identify(compiler: str) -> str:
    """For a cache key. A wrapper stays the same file when what it wraps changes."""
    with tempfile.TemporaryDirectory() as folder:
        return _describe_file(compiler) + run([compiler, "--version"], folder).output


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    #: None for hxcc, which finds its own and makes only ELF files.
    assembler: str | None

    @property
    def version(self) -> str:
        # The assembler takes any option for a file's name.
        return identify(self.compiler) + (_describe_file(self.assembler) if self.assembler else "")

    def _list_flags(self, is_elf: bool) -> list[str]:
        if not self.assembler:
            return ["-O2"]
        return [
            "-O2", "-std=c++17", "-fno-exceptions", f"--rpu-elf={int(is_elf)}",
            "--target=rpu-rhino-rpuhsa", "--rpu-device-only", f"--rpuas-path={self.assembler}",
            *(word for flag in _LLVM_FLAGS for word in ("-mllvm", flag)),
        ]  # fmt: skip

    def compile_elf(self, entry: str, source: str) -> bytes:
        command = [self.compiler, *self._list_flags(is_elf=True), "-c", f"{entry}.rc"]
        elf = build(command, entry, source, f"{entry}.ref")
        if not elf.startswith(b"\x7fELF"):
            raise CompileError(f"{self.compiler} wrote a {entry}.ref that is not an ELF file")
        return elf

    def compile_instructions(self, entry: str, source: str) -> bytes:
        command = [self.compiler, *self._list_flags(is_elf=False), "-c", f"{entry}.rc"]
        code = build(command, entry, source, f"{entry}-*.bin")
        if not code or len(code) % INSTRUCTION_BYTES:
            raise CompileError(
                f"{self.compiler} wrote {len(code)} bytes, which are not whole instructions"
            )
        return code


def find_program(variable: str, *candidates: Path) -> str | None:
    """The program that `variable` names, or else the first of `candidates` that is one."""
    given = os.path.expanduser(os.environ.get(variable, "").strip())
    found = next(filter(None, map(shutil.which, [given] if given else map(str, candidates))), None)
    if given and not found:
        raise BackendError(f"{variable} is {given!r}, which is not a program")
    return found and os.path.abspath(found)


def find() -> Toolchain | None:
    """None if nothing says where there is one."""
    given = os.environ.get("RPU_LLVM_ROOT", "").strip()
    root = Path(given or _DEFAULT_ROOT).expanduser().absolute()
    candidates = [root / name for name in _COMPILERS] + [Path("hxcc")] * (not given)
    compiler = find_program("RPU_CLANG", *candidates)
    if not compiler and given:
        raise BackendError(f"RPU_LLVM_ROOT is {given!r}, which has none of {', '.join(_COMPILERS)}")
    if not compiler or Path(compiler).name == "hxcc":
        return Toolchain(compiler, None) if compiler else None
    assembler = find_program("RPU_ASM_PATH", root / "bin/rpuasm")
    if not assembler:
        raise BackendError(
            f"{root}/bin/rpuasm is missing: correct RPU_LLVM_ROOT, or set RPU_ASM_PATH"
        )
    return Toolchain(compiler, assembler)
