"""flagtree-cpu beside torch on the same threads, with outputs checked.

Writes cpu-speed.md and its plot to docs/. torch.compile's first run takes several minutes.
"""

import argparse
import ctypes
import functools
import os
import re
import resource
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
import triton
from torch.utils._pytree import tree_leaves

import flagtree
from common import DOCS, Work, format_table, load_example, plot_speeds, time_in_turns
from cpu_cases import PAIRS, Pair
from workloads import norms
from workloads.case import compare

SHAPES = {"aligned": (2048, 2048), "ragged": (2047, 1531)}
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
PRODUCTS = [(512, False), (1024, False), (2048, False), (1000, False), (1024, True), (1531, True)]
add_kernel = load_example("vector_add").add_kernel
matmul, attention = load_example("matmul").matmul, load_example("flash_attention").attention
compile_seconds: list[float] = []


def time_milliseconds(*works: Work, rounds: int = 41, calls: int = 4) -> list[float]:
    return [1e3 * seconds for seconds in time_in_turns(works, rounds, calls)]


def check(pair: Pair, name: str) -> None:
    exact = [each.double() if each.is_floating_point() else each for each in pair.inputs]
    expected = tree_leaves((pair.expected or pair.theirs)(*exact))
    # This fills every new tensor with NaN.
    torch.use_deterministic_algorithms(True)
    found = tree_leaves(pair.ours(*pair.inputs))
    torch.use_deterministic_algorithms(False)
    for output, reference in zip(found, expected, strict=True):
        compare(output, reference, name)


def measure_kernel(name: str, x: torch.Tensor, compiles: bool) -> list[float]:
    """Our time, eager's and torch.compile's."""
    pair = PAIRS[name](x)
    check(pair, name)
    torch.compiler.reset()
    compiled = torch.compile(pair.theirs, dynamic=False, disable=not compiles)
    sides = pair.ours, pair.theirs, compiled
    return time_milliseconds(*(functools.partial(side, *pair.inputs) for side in sides))


def report_kernels(pattern: str, compiles: bool) -> tuple[list[str], dict[str, dict[str, float]]]:
    rows, speeds, over_eager, over_compiled = [], {}, [], []
    for name in filter(re.compile(pattern).search, PAIRS):
        rows.append([name])
        for dtype in DTYPES:
            for shape in SHAPES:
                x = torch.randn(SHAPES[shape], dtype=DTYPES[dtype])
                ours, eager, compiled = measure_kernel(name, x, compiles)
                over_eager.append(eager / ours)
                over_compiled.append(compiled / ours)
                speeds.setdefault(f"{dtype}, {shape}", {})[name] = eager / ours
                rows[-1].append(f"{ours:.2f} ({eager / ours:.2f}x, {compiled / ours:.2f}x)")
        print(*rows[-1], sep=" | ", flush=True)
    return [
        "## Memory-bound kernels",
        f"The median is **{statistics.median(over_eager):.2f}x** torch eager and "
        f"**{statistics.median(over_compiled):.2f}x** torch.compile. The geometric means are "
        f"{statistics.geometric_mean(over_eager):.2f}x and "
        f"{statistics.geometric_mean(over_compiled):.2f}x, and the slowest cases "
        f"{min(over_eager):.2f}x and {min(over_compiled):.2f}x.",
        "![The speed of each kernel](cpu-speed.svg)",
        format_table(["ms (speed of eager, of torch.compile)", *speeds], rows),
    ], speeds


def list_products() -> Iterator[tuple[str, Work, Work, torch.Tensor]]:
    for size, transposed in PRODUCTS:
        a, b, out = torch.randn(3, size, size)
        b = b.T if transposed else b
        name = f"matmul, {size}^3" + ", transposed operand" * transposed
        yield name, functools.partial(matmul, a, b, out), functools.partial(torch.mm, a, b), out
    for length, causal in ((1024, False), (1024, True), (1000, False)):
        *qkv, out = torch.randn(4, 1, 8, length, 64)
        yield (
            f"{'causal ' * causal}attention, 8 heads x {length} x 64",
            functools.partial(attention, *qkv, out, causal),
            functools.partial(F.scaled_dot_product_attention, *qkv, is_causal=causal),
            out,
        )


def report_products() -> list[str]:
    rows = []
    for name, ours, theirs, out in list_products():
        ours()
        out.fill_(torch.nan)
        ours()
        compare(out, theirs(), name)
        mine, other = time_milliseconds(ours, theirs, calls=2)
        rows.append([name, f"{mine:.2f}", f"{other:.2f}", f"{other / mine:.2f}x"])
        print(*rows[-1], sep=" | ", flush=True)
    return ["## Products", format_table(["fp32", "FlagTree, ms", "torch, ms", "speed"], rows)]


def on_threads(count: int, work: Work) -> Work:
    def run() -> None:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        work()
        torch.set_num_threads(before)

    return run


def prepare_softmax(rows: int, block: int) -> Work:
    x, y = torch.randn(2, rows, 1000)
    # A kernel of its own is compiled anew.
    kernel = triton.jit(norms.softmax_kernel.fn, do_not_specialize=["x_stride"])
    work = functools.partial(kernel[(rows,)], x, y, 1000, 1000, 1000, block)
    work()
    compare(y, x.softmax(1), "softmax")
    return work


def report_scaling() -> list[str]:
    median = statistics.median(compile_seconds)
    small, large = prepare_softmax(1024, 1024), prepare_softmax(1024, 65536)
    growth = compile_seconds[-1] / compile_seconds[-2]
    figures = {
        f"median cold compilation, of {len(compile_seconds) - 2}": f"{median:.2f} s",
        "compiling softmax, block 65,536 over 1,024": f"{growth:.2f}x",
    }
    x, y, out = torch.randn(3, 1024)
    a, b, c = torch.randn(3, 1024, 1024)
    product = functools.partial(matmul, a, b, c)

    def tiny() -> None:
        add_kernel[(1,)](x, y, out, 1024, BLOCK=1024)

    for name, works, calls in (
        ("running it on 1,000 columns, likewise", (large, small), 4),
        ("a tiny launch over `torch.add`", (tiny, lambda: torch.add(x, y, out=out)), 2000),
        ("matmul on one thread over two", (on_threads(1, product), on_threads(2, product)), 2),
        ("softmax of 800 MB over 80 MB", [prepare_softmax(n, 1024) for n in (10**5, 10**4)], 1),
    ):
        first, second = time_milliseconds(*works, calls=calls)
        figures[name] = f"{first / second:.2f}x"
    before = count_resident_bytes()
    time_milliseconds(tiny, rounds=1, calls=100_000)
    figures["memory gained in 100,000 launches"] = f"{count_resident_bytes() - before} bytes"
    source, target = torch.randn(2, 2**25)
    (copy,) = time_milliseconds(lambda: target.copy_(source), calls=1)
    figures["this machine's copy bandwidth"] = f"{2 * source.nbytes / copy / 1e6:.0f} GB/s"
    return ["## Overheads and scaling", format_table(["", ""], list(figures.items()))]


def count_resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def keep_freed_memory() -> None:
    """Otherwise page faults swamp the side that happens to allocate after a trim."""
    trim_threshold, most_mappings = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    assert mallopt(trim_threshold, 2**31 - 1) and mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the memory-bound kernels' names")
    parser.add_argument("--eager", action="store_true", help="run eager in torch.compile's place")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder to write to")
    arguments = parser.parse_args()
    keep_freed_memory()
    triton.knobs.compilation.listener = lambda times, **_: compile_seconds.append(times.total / 1e6)
    with flagtree.use("cpu"), tempfile.TemporaryDirectory() as empty_cache:
        os.environ["TRITON_CACHE_DIR"] = empty_cache
        device = flagtree.device()
        assert device.core_count == torch.get_num_threads()
        machine = (
            f"{device.name}, {flagtree.target('cpu').arch}, {device.core_count} threads, "
            f"Triton {triton.__version__}, torch {torch.__version__}"
        )
        kernels, speeds = report_kernels(arguments.only, not arguments.eager)
        parts = [*kernels, *report_products(), *report_scaling()]
    method = "`nox -s bench -- cpu` writes this page, by [this method](cpu.md#speed)."
    print(kernels[1], parts[-1], sep="\n")
    page = "\n\n".join(["# Speed on the CPU", f"{machine}. {method}", *parts])
    (arguments.out / "cpu-speed.md").write_text(page + "\n")
    plot_speeds(speeds, machine, "torch eager's", arguments.out / "cpu-speed.svg")


if __name__ == "__main__":
    main()
