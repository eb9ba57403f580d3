"""Finds and runs Huawei's compiler, bishengir-compile."""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from triton.runtime.errors import OutOfResources

from flagtree import BackendError, CompileError, vendor_tools
from flagtree_ascend import chips

_COMPILER = "bishengir-compile"
_FOLDERS_IN_CANN = ("bin", "tools/bishengir/bin", "compiler/bin", "compiler/ccec_compiler/bin")
_DEFAULT_TIMEOUT_SECONDS = 600
#: The solver that orders a core's pipelines takes cubic time. Past this many mentions of a
#: tensor, the compiler's older and simpler pass does that, and its slow code motion is left out.
_MOST_TENSORS_FOR_SOLVER = 400
_INPUT = "kernel.mlir"

#: The on-chip memories, by the compiler's names for them.
MEMORIES = {"ub": "UB", "cbuf": "L1", "cc": "L0C"}


@dataclass(frozen=True)
class Build:
    hivm: str
    #: Empty without CANN's `hivmc`.
    binary: bytes
    #: The bytes that are planned of each of `MEMORIES`.
    planned: dict[str, int]

    def get_constant(self, function: str) -> int:
        """What a host function such as `infer_task_type` returns. Zero if there is none."""
        found = re.search(rf"_{function}_function\"?\(.*\n.*arith\.constant (\d+)", self.hivm)
        return int(found[1]) if found else 0


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    #: The last step, which only CANN has.
    hivmc: str | None

    @functools.cached_property
    def version(self) -> str:
        """Of both tools, for a cache key."""
        with tempfile.TemporaryDirectory() as folder:
            runs = [
                _run([tool, "--version"], folder) for tool in (self.compiler, self.hivmc) if tool
            ]
        return "\n".join(run.output for run in runs)

    def compile(self, text: str, chip: str, multibuffer: bool, subject: str) -> Build:
        """Raises `OutOfResources`, or a `CompileError` that begins with `subject`."""
        chip = chips.COMPILED_AS.get(chip, chip)
        command = [
            self.compiler, _INPUT, f"--target={chip}", "--enable-hfusion-compile=true",
            "--enable-hivm-compile=true", "--enable-triton-kernel-compile=true",
            f"--enable-auto-multi-buffer={str(multibuffer).lower()}",
            # It would split a tile between two vector cores that do not wait for each other.
            "--enable-auto-bind-sub-block=false",
            # With threads, it crashes now and then on kernels with a dot.
            "--mlir-disable-threading",
            "--enable-memory-display=true", "--save-temps=.", "-o", "kernel",
        ]  # fmt: skip
        if text.count("tensor<") > _MOST_TENSORS_FOR_SOLVER:
            command += ["--enable-hivm-graph-sync-solver=false", "--enable-code-motion=false"]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / _INPUT).write_text(text, encoding="utf-8")
            outcome = _run(command, name)
            status, output = outcome.status, outcome.output
            hivm, binary = folder / "module.hivm.opt.mlir", folder / "kernel.o"
            # Without hivmc, the compiler exits with 1 after it has saved the HIVM.
            if hivm.exists() and (
                status == 0 and binary.exists() if self.hivmc else status in (0, 1)
            ):
                code = binary.read_bytes() if self.hivmc else b""
                return Build(hivm.read_text(encoding="utf-8"), code, _read_plan(folder))
        overflow = re.search(r"\b(ub|cbuf|cc) overflow, requires (\d+) bits while (\d+)", output)
        if overflow and status == 1:
            raise OutOfResources(
                int(overflow[2]) // 8, int(overflow[3]) // 8, MEMORIES[overflow[1]]
            )
        raise CompileError(
            f"{subject}: {_COMPILER} {_describe_failure(outcome)}\n"
            f"To reproduce it: {_save_reproducer(text, command)}"
        )


def _run(command: list[str], folder: str) -> vendor_tools.Outcome:
    return vendor_tools.run(command, folder, "FLAGTREE_ASCEND_TIMEOUT", _DEFAULT_TIMEOUT_SECONDS)


def _describe_failure(outcome: vendor_tools.Outcome) -> str:
    # It complains of a missing hivmc first, whatever goes wrong later.
    lines = [
        line
        for line in outcome.output.splitlines()
        if not re.search("hivmc (under|--version|version)", line)
    ]
    errors = [line for line in lines if "error" in line.lower()]
    return "\n  ".join([outcome.failure, *(line[:300] for line in (errors or lines)[:4])])


def _save_reproducer(text: str, command: list[str]) -> str:
    folder = tempfile.mkdtemp(prefix="flagtree-ascend-")
    Path(folder, _INPUT).write_text(text, encoding="utf-8")
    return f"cd {shlex.quote(folder)} && {shlex.join(command)}"


def _read_plan(folder: Path) -> dict[str, int]:
    planned = dict.fromkeys(MEMORIES.values(), 0)
    for path in folder.glob("memory_info_*.json"):
        for record in json.loads(path.read_text(encoding="utf-8")).get("Record") or ():
            if record["scope"] in MEMORIES and record["status"] == "success":
                memory = MEMORIES[record["scope"]]
                for buffer in record["memory_info_array"]:
                    end = max(buffer["offset"], default=0) + buffer["extent"] // 8
                    planned[memory] = max(planned[memory], end)
    return planned


def find() -> Toolchain:
    """CANN's own compiler if there is one, which matches its `hivmc`. Otherwise the wheel's."""
    return _find(
        *(os.environ.get(name, "") for name in ("ASCEND_HOME_PATH", "BISHENG_INSTALL_PATH", "PATH"))
    )


@functools.cache
def _find(cann: str, hivmc_folder: str, path: str) -> Toolchain:
    folders = [str(Path(cann, folder)) for folder in _FOLDERS_IN_CANN if cann]
    folders.append(path)
    if (wheel := find_spec("ascendnpuir")) and wheel.origin:
        folders.append(str(Path(wheel.origin).parent / "bin"))
    compiler = shutil.which(_COMPILER, path=os.pathsep.join(filter(None, folders)))
    if compiler is None:
        raise BackendError(f"{_COMPILER} is missing. Remedy: pip install ascendnpu-ir")
    hivmc = shutil.which("hivmc", path=os.pathsep.join(filter(None, [hivmc_folder, path])))
    return Toolchain(os.path.abspath(compiler), hivmc and os.path.abspath(hivmc))
