"""flagtree-ascend beside Huawei's fork of Triton, compiling every workload for a 910B2.

    python benchmarks/ascend.py PYTHON_OF_AN_ENVIRONMENT_WITH_TRITON_ASCEND

Both get the same kernels, constants and argument specialisation, at the block sizes of a GPU, and
use the same bishengir-compile as far as HIVM. Our results are also checked, in simulation. The
fork's are not.

Per-element loops are counted in HIVM, so those that the vendor's compiler adds count too. A loop
is one if its own body, without the loops within it, has a scalar load or store on a buffer that is
not of exactly one element. So a loop that reads one index for each row counts. A loop of block
copies or vector operations does not, nor does whatever the vendor's library does within one call.
That flatters us in "reverse": the library moves a row with a negative stride one element at a time.
The count is of the code, whether or not a loop runs, and is not a timing.

Fails if we cannot compile a kernel, get a wrong result, have more such loops than the fork, or have
any in the example matmul or attention.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Backends read these as they are imported.
os.environ.update(FLAGTREE_BACKEND="ascend", FLAGTREE_SIMULATE="1", TRITON_ASCEND_ARCH="910B2")

import triton
from triton.compiler import ASTSource

import flagtree
from common import print_table
from flagtree_ascend import toolchain
from workloads import WORKLOADS, Case, Workload

CHIP = "Ascend910B2"
MUST_HAVE_NO_LOOPS = ("example matmul", "example attention")
TIMEOUT_SECONDS = 300
#: The fork's adapter crashes now and then on a kernel that it can compile.
PEER_ATTEMPTS = 3
SCALAR_ACCESS_TO_TILE = re.compile(r"memref\.(load|store) .*: memref<(?!(1x)*[a-z])")

#: What the fork passes for a 910B by default.
PEER_OPTIONS = {
    "target": CHIP,
    "enable-auto-multi-buffer": "true",
    "enable-auto-bind-sub-block": "true",
    "enable-hfusion-compile": "true",
    "enable-hivm-compile": "true",
    "enable-triton-kernel-compile": "true",
    # This one spares the fork the compiler's random crashes.
    "mlir-disable-threading": "true",
}


@dataclass(frozen=True)
class Launch:
    source: ASTSource
    options: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    #: Empty if the kernel compiles.
    failure: str = ""
    ub_bytes: int = 0
    loops: int = 0

    def cells(self) -> list[str]:
        return (
            [self.failure, "", ""]
            if self.failure
            else ["yes", f"{self.ub_bytes:,}", str(self.loops)]
        )


@dataclass(frozen=True)
class Row:
    workload: Workload
    ours: Outcome
    peer: Outcome
    is_right: bool

    def list_faults(self) -> Iterator[str]:
        if self.ours.failure:
            yield f"does not compile: {self.ours.failure}"
        elif not self.is_right:
            yield "is wrong in simulation"
        if not self.peer.failure and self.ours.loops > self.peer.loops:
            yield f"has {self.ours.loops} per-element loops, and the fork {self.peer.loops}"
        if self.workload.name in MUST_HAVE_NO_LOOPS and self.ours.loops:
            yield "has per-element loops"


def count_element_loops(hivm: str) -> int:
    open_loops: list[tuple[int, int]] = []
    counted = set()
    for number, line in enumerate(hivm.splitlines()):
        indent = len(line) - len(line.lstrip())
        if re.search(r"\bscf\.(for|forall|parallel|while)\b", line):
            open_loops.append((indent, number))
        elif open_loops and indent == open_loops[-1][0] and re.match(r"\s*}(?! do)", line):
            open_loops.pop()
        elif open_loops and SCALAR_ACCESS_TO_TILE.search(line):
            counted.add(open_loops[-1])
    assert not open_loops, "HIVM is not laid out as expected"
    return len(counted)


def record(case: Case) -> Launch:
    """The one launch of a case, as Triton specialises it. Nothing is compiled or run."""
    launches = []

    def note(fn: Any, compile: dict[str, Any], **_: object) -> bool:
        source = ASTSource(
            fn.jit_function, compile["signature"], compile["constants"], *compile["configs"]
        )
        launches.append(
            Launch(source, {name: compile[name] for name in ("num_warps", "num_stages")})
        )
        return True

    with triton.knobs.runtime.scope():
        triton.knobs.runtime.jit_cache_hook = note
        case.run()
    (launch,) = launches
    return launch


def compile_ours(launch: Launch) -> Outcome:
    try:
        kernel = triton.compile(launch.source, options=launch.options)
    except Exception as error:
        print(error, file=sys.stderr)
        return Outcome(type(error).__name__)
    return Outcome("", kernel.metadata.ub_bytes, count_element_loops(kernel.asm["hivm"]))


def passes(case: Case) -> bool:
    try:
        case.check()
    except AssertionError as error:
        print(error, file=sys.stderr)
        return False
    return True


def describe_for_peer(launch: Launch, folder: Path) -> None:
    """Writes the kernel and its helpers without their module, which imports torch."""
    source, kernel = launch.source, launch.source.fn
    functions = [
        each for each in kernel.__globals__.values() if isinstance(each, triton.JITFunction)
    ]
    texts = [f"@triton.jit\n{each.src}" for each in {*functions, kernel}]
    (folder / "kernels.py").write_text("\n".join(["import triton, triton.language as tl", *texts]))

    # Triton 3.2 keeps an argument that equals 1 in the signature, with a hint of 1.
    signature, constants, hints = {}, {}, {}
    for parameter in kernel.params:
        name, path = parameter.name, (parameter.num,)
        if path not in source.constants:
            signature[name] = source.signature[name]
            hints[name] = dict(source.attrs.get(path, ())).get("tt.divisibility")
            continue
        constants[name] = source.constants[path]
        if not parameter.is_constexpr:
            signature[name], hints[name] = "i32", constants[name]
    description = {"signature": signature, "constants": constants, "hints": hints}
    description |= {"name": source.name, "chip": CHIP, "options": launch.options}
    (folder / "launch.json").write_text(json.dumps(description))


def _run(folder: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
    )


def compile_peer(launch: Launch, python: Path, folder: Path) -> Outcome:
    describe_for_peer(launch, folder)
    lowering = _run(
        folder, python, "-I", Path(__file__).resolve().with_name("ascend_peer.py"), folder
    )
    if lowering.returncode:
        raise RuntimeError(f"the peer's environment does not work:\n{lowering.stderr}")
    if not (folder / "kernel.mlir").exists():
        return Outcome(lowering.stdout.splitlines()[-1])

    text = (folder / "kernel.mlir").read_text()
    try:
        build = toolchain.find().compile_with(text, PEER_OPTIONS, "the peer")
    except triton.OutOfResources as overflow:
        return Outcome(f"{overflow.name} overflow")
    except flagtree.CompileError as error:
        return Outcome(f"compiler {'crashes' if 'crashed' in str(error) else 'refuses'}")
    return Outcome("", build.planned["UB"], count_element_loops(build.hivm))


def compare(python: Path) -> Iterator[Row]:
    cases = [workload.build(ragged=True, small=True) for workload in WORKLOADS]
    # All are recorded first, as Triton calls no hook for a kernel that it has run.
    launches = [record(case) for case in cases]
    for workload, case, launch in zip(WORKLOADS, cases, launches, strict=True):
        ours = compile_ours(launch)
        for _ in range(PEER_ATTEMPTS):
            with tempfile.TemporaryDirectory() as folder:
                peer = compile_peer(launch, python, Path(folder))
            if not peer.failure.endswith("crashes"):
                break
        yield Row(workload, ours, peer, not ours.failure and passes(case))


def print_summary(rows: list[Row]) -> None:
    both = [row for row in rows if not row.ours.failure and not row.peer.failure]

    def summarise(side: Callable[[Row], Outcome]) -> list[str]:
        return [
            str(sum(not side(row).failure for row in rows)),
            str(sum(side(row).loops > 0 for row in both)),
            str(sum(side(row).loops for row in both)),
            f"{statistics.median(side(row).ub_bytes for row in both):,.0f}" if both else "",
        ]

    print_table(
        ["", f"Compiles, of {len(rows)}", f"With per-element loops, of the {len(both)} in common",
         "Loops in those", "Median UB bytes in common"],
        [["flagtree-ascend", *summarise(lambda row: row.ours)],
         ["triton-ascend", *summarise(lambda row: row.peer)]],
    )  # fmt: skip
    print(f"{sum(row.is_right for row in rows)} of ours match torch in simulation.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=Path, help="of an environment with triton-ascend 3.2.0")
    python = parser.parse_args().python
    if not python.is_file():
        parser.error(f"{python} does not exist")
    # Resolving its link would leave the environment.
    rows = list(compare(python.absolute()))
    print_table(
        ["Kernel", "Ours compiles", "UB bytes", "Loops", "Fork compiles", "UB bytes", "Loops"],
        [[row.workload.name, *row.ours.cells(), *row.peer.cells()] for row in rows],
    )
    print_summary(rows)
    if faults := [f"{row.workload.name} {fault}" for row in rows for fault in row.list_faults()]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
