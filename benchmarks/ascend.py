"""flagtree-ascend beside Huawei's fork of Triton, compiling every workload for a 910B2.

    python benchmarks/ascend.py PYTHON_OF_AN_ENVIRONMENT_WITH_TRITON_ASCEND [--cann FOLDER]

Both get the same kernels, constants and argument specialisation, at the block sizes of a GPU, and
use the same bishengir-compile as far as HIVM. Our results are also checked, in simulation. The
fork's are not.

Per-element loops are counted in HIVM, so those that the vendor's compiler adds count too. A loop
is one if its own body, without the loops within it, has a scalar load or store on a buffer that is
not of exactly one element. So a loop that reads one index for each row counts. A loop of block
copies or vector operations does not, nor does whatever the vendor's library does within one call.
That flatters us in "reverse": the library moves a row with a negative stride one element at a time.
The count is of the code, whether or not a loop runs, and is not a timing.

Bytes and waits are counts too. They come from following the HIVM's scalar code through the first
program, on every core that it uses. Bytes are those of global memory that copies and scalar
accesses name, with every lane live whose mask depends on a tile. Waits are those between pipelines
and between cores.

Fails if we cannot compile a kernel, get a wrong result, have a race or a deadlock between cores,
have more such loops than the fork, or have any in the example matmul or attention.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

# Backends read these as they are imported.
os.environ.update(FLAGTREE_BACKEND="ascend", FLAGTREE_SIMULATE="1", TRITON_ASCEND_ARCH="910B2")

sys.path.append(str(Path(__file__).resolve().parents[1] / "plugins/ascend/tests/support"))

import triton

import flagtree
import hivm
from common import print_table
from flagtree_ascend import toolchain
from hivm import Launch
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
class Outcome:
    #: Empty if the kernel compiles.
    failure: str = ""
    ub_bytes: int = 0
    loops: int = 0
    #: None if that depends on a tile, or the compiler's HIVM is in an older form.
    bytes_moved: int | None = None
    waits: int | None = None
    faults: frozenset[str] = frozenset()

    def cells(self) -> list[str]:
        counts = self.ub_bytes, self.loops, self.bytes_moved, self.waits
        shown = ["" if self.failure or count is None else f"{count:,}" for count in counts]
        return [self.failure or "yes", *shown]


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
        yield from self.ours.faults
        if not self.peer.failure and self.ours.loops > self.peer.loops:
            yield f"has {self.ours.loops} per-element loops, and the fork {self.peer.loops}"
        if self.workload.name in MUST_HAVE_NO_LOOPS and self.ours.loops:
            yield "has per-element loops"


def count_element_loops(text: str) -> int:
    open_loops: list[tuple[int, int]] = []
    counted = set()
    for number, line in enumerate(text.splitlines()):
        indent = len(line) - len(line.lstrip())
        if re.search(r"\bscf\.(for|forall|parallel|while)\b", line):
            open_loops.append((indent, number))
        elif open_loops and indent == open_loops[-1][0] and re.match(r"\s*}(?! do)", line):
            open_loops.pop()
        elif open_loops and SCALAR_ACCESS_TO_TILE.search(line):
            counted.add(open_loops[-1])
    assert not open_loops, "HIVM is not laid out as expected"
    return len(counted)


def count(text: str, walk: Callable[[str], dict[str, list[Any]]]) -> Outcome:
    outcome = Outcome("", toolchain.read_plan(text)["UB"], count_element_loops(text))
    if toolchain.find().release < (1, 2):
        return outcome
    try:
        cores = walk(text)
    except hivm.DependsOnData:
        return outcome
    events = list(itertools.chain(*cores.values()))
    return replace(
        outcome,
        bytes_moved=sum(each.place.count_bytes() for each in events if isinstance(each, hivm.Copy)),
        waits=sum(each == hivm.Wait() or getattr(each, "is_wait", False) for each in events),
        faults=frozenset(hivm.find_faults(cores) if len(cores) > 1 else ()),
    )


def compile_ours(launch: Launch) -> Outcome:
    try:
        kernel = triton.compile(launch.source, options=launch.options)
    except Exception as error:
        print(error, file=sys.stderr)
        return Outcome(type(error).__name__)
    if kernel.metadata.vendor_compiler != toolchain.find().describe():
        return Outcome(f"needs {kernel.metadata.vendor_compiler}")
    return count(kernel.asm["hivm"], launch.walk_ours)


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
    return count(build.hivm, launch.walk_fork)


def compare(python: Path, ragged: bool) -> Iterator[Row]:
    for workload in WORKLOADS:
        case = workload.build(ragged=ragged, small=True)
        launch = hivm.record(case.run)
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
    counted = [row for row in both if row.ours.bytes_moved and row.peer.bytes_moved]
    for name in ("bytes_moved", "waits") if counted else ():
        ratios = [getattr(row.ours, name) / getattr(row.peer, name) for row in counted]
        print(
            f"{name.replace('_', ' ').capitalize()}, ours over the fork's: median "
            f"{statistics.median(ratios):.2f}, geometric mean "
            f"{statistics.geometric_mean(ratios):.2f}, more in "
            f"{sum(ratio > 1 for ratio in ratios)} of {len(ratios)} kernels."
        )
    print(f"{sum(row.is_right for row in rows)} of ours match torch in simulation.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=Path, help="of an environment with triton-ascend 3.2.0")
    parser.add_argument("--cann", type=Path, help="a folder whose bin has another compiler")
    parser.add_argument("--aligned", action="store_true", help="sizes that are multiples of 16")
    arguments = parser.parse_args()
    python = arguments.python
    if arguments.cann:
        os.environ["ASCEND_HOME_PATH"] = str(arguments.cann)
    if not python.is_file():
        parser.error(f"{python} does not exist")
    # Resolving its link would leave the environment.
    rows = list(compare(python.absolute(), not arguments.aligned))
    counts = "UB bytes", "Loops", "Bytes moved", "Waits"
    print_table(
        ["Kernel", "Ours compiles", *counts, "Fork compiles", *counts],
        [[row.workload.name, *row.ours.cells(), *row.peer.cells()] for row in rows],
    )
    print_summary(rows)
    if faults := [f"{row.workload.name} {fault}" for row in rows for fault in row.list_faults()]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
