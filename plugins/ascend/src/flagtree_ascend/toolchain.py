"""Finds and runs Huawei's compiler, bishengir-compile."""

from __future__ import annotations

import functools
import math
import os
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass, field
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
_NEWEST_RELEASE = (1, 2)
UPGRADE = "upgrade CANN to 9.1, whose compiler is the one that this plugin knows best"
#: Older compilers lack these, and no result depends on them.
_OPTIONAL = {"enable-code-motion", "enable-hivm-graph-sync-solver", "save-temps"}
_UNKNOWN_OPTION = r"Unknown command line argument '--([\w-]+)"
#: From such a line, a newer compiler learns which form of HIVM to write.
_HIVMC_VERSION = r"^hivmc \d+\.\d+\.\d+ \([0-9a-fA-F]{6,40} \d{4}-\d\d-\d\d\)$"
_BUFFER = r"pointer_cast\((.*?)\).* : memref<((?:\d+x)*)\D+(\d+).*address_space<(\w+)>"

#: The on-chip memories, by the compiler's names for them.
MEMORIES = {"ub": "UB", "cbuf": "L1", "cc": "L0C"}


class CompilerCrash(CompileError):
    """A signal has ended the compiler."""


@dataclass(frozen=True)
class Build:
    hivm: str
    #: Empty without CANN's `hivmc`.
    binary: bytes
    #: The compiler that made it.
    release: str

    @functools.cached_property
    def planned(self) -> dict[str, int]:
        return read_plan(self.hivm)

    def get_constant(self, function: str) -> int:
        """What a host function such as `infer_task_type` returns. Zero if there is none."""
        found = re.search(rf"_{function}_function\"?\(.*\n.*arith\.constant (\d+)", self.hivm)
        return int(found[1]) if found else 0

    def leaves_vector_cores_alone(self) -> bool:
        """Whether two vector cores can divide tiles: the compiler adds no copies of its own
        between cores, and does not take the flag by which the two meet.
        """
        takes_flag = re.search(r"sync_block_\w+\[<CUBE>.*flag = 14\b", self.hivm)
        return not (takes_flag or self.get_constant("infer_workspace_shape"))


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    #: The last step, which only CANN has.
    hivmc: str | None
    #: The wheel's compiler, if `compiler` is another.
    spare: str | None = None
    #: The options that `compiler` has turned down.
    unknown: set[str] = field(default_factory=set)

    @property
    def version(self) -> str:
        """Of every tool, for a cache key."""
        return "\n".join(map(_ask_version, filter(None, (self.compiler, self.hivmc, self.spare))))

    @property
    def release(self) -> tuple[int, ...]:
        """As the `ascendnpu-ir` wheels count. Empty if it does not say."""
        found = re.search(rf"{_COMPILER} (?:version )?(\d+)\.(\d+)", _ask_version(self.compiler))
        release = tuple(map(int, found.groups())) if found else ()
        return (1, 0) if release == (0, 1) else release

    def describe(self) -> str:
        return f"{_COMPILER} {'.'.join(map(str, self.release)) or 'of an unknown release'}"

    @functools.cached_property
    def successor(self) -> Toolchain | None:
        """The wheel's compiler, if it is newer and knows how to write for this `hivmc`."""
        if not (self.spare and self.release):
            return None
        fits = not self.hivmc or re.search(_HIVMC_VERSION, _ask_version(self.hivmc), re.M)
        newer = Toolchain(self.spare, self.hivmc)
        return newer if fits and newer.release > self.release else None

    def compile(self, text: str, chip: str, multibuffer: bool, subject: str) -> Build:
        """Raises `OutOfResources`, or a `CompileError` that begins with `subject`."""
        options = {
            "target": chips.COMPILED_AS.get(chip, chip),
            "enable-hfusion-compile": "true",
            "enable-hivm-compile": "true",
            "enable-triton-kernel-compile": "true",
            "enable-auto-multi-buffer": str(multibuffer).lower(),
            # It would split a tile between two vector cores that do not wait for each other.
            "enable-auto-bind-sub-block": "false",
            # With threads, it crashes now and then on kernels with a dot.
            "mlir-disable-threading": "true",
        }
        if text.count("tensor<") > _MOST_TENSORS_FOR_SOLVER:
            options |= {"enable-hivm-graph-sync-solver": "false", "enable-code-motion": "false"}
        return self.compile_with(text, options, subject)

    def compile_with(self, text: str, options: dict[str, str], subject: str) -> Build:
        known = {n: v for n, v in (options | {"save-temps": "."}).items() if n not in self.unknown}
        command = [self.compiler, _INPUT, *(f"--{n}={v}" for n, v in known.items()), "-o", "kernel"]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / _INPUT).write_text(text, encoding="utf-8")
            outcome = _run(command if "save-temps" in known else self._intercept(command), name)
            status, output = outcome.status, outcome.output
            hivm, binary = folder / "module.hivm.opt.mlir", folder / "kernel.o"
            # Without hivmc, the compiler exits with 1 after it has saved the HIVM.
            if hivm.exists() and (
                status == 0 and binary.exists() if self.hivmc else status in (0, 1)
            ):
                code = binary.read_bytes() if self.hivmc else b""
                return Build(hivm.read_text(encoding="utf-8"), code, self.describe())
        if refused := _OPTIONAL.intersection(known, re.findall(_UNKNOWN_OPTION, output)):
            self.unknown.update(refused)
            return self.compile_with(text, options, subject)
        overflow = re.search(r"\b(ub|cbuf|cc) overflow, requires (\d+) bits while (\d+)", output)
        if overflow and status == 1:
            raise OutOfResources(
                int(overflow[2]) // 8, int(overflow[3]) // 8, MEMORIES[overflow[1]]
            )
        remedy = f"\nRemedy: {UPGRADE}" if () < self.release < _NEWEST_RELEASE else ""
        raise (CompilerCrash if (status or 0) < 0 else CompileError)(
            f"{subject}: {_COMPILER} {_describe_failure(outcome)}{remedy}\n"
            f"To reproduce it: {_save_reproducer(text, command)}"
        )

    def _intercept(self, command: list[str]) -> list[str]:
        """A compiler that cannot save its HIVM hands it to our script, in `hivmc`'s place."""
        settings = {
            "FLAGTREE_HIVMC": self.hivmc or "",
            "FLAGTREE_BISHENG_INSTALL_PATH": os.environ.get("BISHENG_INSTALL_PATH", ""),
            "BISHENG_INSTALL_PATH": Path(__file__).with_name("interception"),
        }
        assignments = (f"{name}={value}" for name, value in settings.items())
        # env would take a path with a "=" in it for one more.
        return ["env", *assignments, "sh", "-c", 'exec "$@"', "sh", *command]


@functools.cache
def _ask_version(tool: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return _run([tool, "--version"], folder).output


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


def read_plan(hivm: str) -> dict[str, int]:
    """The bytes of each of `MEMORIES`, up to the end of its last buffer."""
    planned = dict.fromkeys(MEMORIES.values(), 0)
    for offsets, sizes, bits, space in re.findall(_BUFFER, hivm):
        if space in MEMORIES:
            size = math.prod(map(int, re.findall(r"\d+", sizes))) * int(bits) // 8
            end = max(map(int, re.findall(r"%c(\d+)", offsets)), default=0) + size
            planned[MEMORIES[space]] = max(planned[MEMORIES[space]], end)
    return planned


def find() -> Toolchain:
    """CANN's own compiler if there is one, which matches its `hivmc`. Otherwise the wheel's."""
    return _find(
        *(os.environ.get(name, "") for name in ("ASCEND_HOME_PATH", "BISHENG_INSTALL_PATH", "PATH"))
    )


@functools.cache
def _find(cann: str, hivmc_folder: str, path: str) -> Toolchain:
    folders = [str(Path(cann, folder)) for folder in _FOLDERS_IN_CANN if cann]
    wheel = find_spec("ascendnpuir")
    spare = wheel and wheel.origin and shutil.which(Path(wheel.origin).parent / "bin" / _COMPILER)
    compiler = shutil.which(_COMPILER, path=os.pathsep.join([*folders, path])) or spare
    if not compiler:
        raise BackendError(f"{_COMPILER} is missing. Remedy: pip install ascendnpu-ir")
    hivmc = shutil.which("hivmc", path=os.pathsep.join(filter(None, [hivmc_folder, path])))
    other = str(spare) if spare and spare != compiler else None
    return Toolchain(os.path.abspath(compiler), hivmc and os.path.abspath(hivmc), other)
