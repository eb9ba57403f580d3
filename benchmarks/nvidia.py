"""flagtree-nvidia beside stock Triton on one GPU, with outputs checked.

Writes nvidia-speed.md and its plot to docs/. Stock is `FLAGTREE_BACKEND=off`. Each side has a
process and an empty cache of its own, and the two take turns at every row.
"""

import argparse
import math
import multiprocessing
import os
import re
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from common import DOCS, format_table, plot_speeds

TURNS = 5
HEADLINES = [
    ("prepare_matmul", 4000, 4008, 4008),
    ("prepare_matmul", 4096, 4098, 4098),
    ("prepare_matmul", 4096, 4096, 4096),
    ("prepare_matmul", 8192, 8192, 1024),
    ("prepare_matmul", 2048, 50257, 768),
    ("prepare_matmul", 16, 3584, 18944),
    ("prepare_attention", False),
    ("prepare_attention", True),
    ("prepare_chain", 2**13),
    ("prepare_chain", 2**17),
]


def _choose(backend: str, cache: str) -> None:
    os.environ.update(FLAGTREE_BACKEND=backend, TRITON_CACHE_DIR=os.path.join(cache, backend))


def _call(function: str, *arguments: object) -> Any:
    return getattr(import_module("nvidia_cases"), function)(*arguments)


class Sides:
    """Stock Triton, and then FlagTree."""

    def __init__(self, cache: str) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.processes = [
            ProcessPoolExecutor(1, spawn, _choose, (name, cache)) for name in ("off", "nvidia")
        ]

    def together(self, *call: object) -> list[Any]:
        return [job.result() for job in [each.submit(_call, *call) for each in self.processes]]

    def in_turn(self, *call: object) -> list[Any]:
        return [each.submit(_call, *call).result() for each in self.processes]


@dataclass(frozen=True)
class Row:
    label: str
    stock: float
    ours: float
    library: float
    compile_seconds: tuple[float, float]

    @property
    def speed(self) -> float:
        return self.stock / self.ours

    def format(self) -> list[str]:
        return [self.label, f"{self.stock:.1f}", f"{self.ours:.1f}", f"{self.speed:.2f}x"]


def measure(sides: Sides, *preparation: object) -> Row:
    (label, stock_seconds), (_, our_seconds) = sides.together(*preparation)
    turns = [sides.in_turn("time_kernel") for _ in range(TURNS)]
    stock, ours = map(statistics.median, zip(*turns, strict=True))
    library = statistics.mean(sides.in_turn("time_library"))
    row = Row(label, stock, ours, library, (stock_seconds, our_seconds))
    print(*preparation[1:], *row.format(), f"{library:.1f} {stock_seconds:.2f} {our_seconds:.2f}")
    return row


def summarize(rows: list[Row]) -> str:
    speeds = [row.speed for row in rows]
    mean, median = statistics.geometric_mean(speeds), statistics.median(speeds)
    return f"**{mean:.2f}x** in geometric mean and **{median:.2f}x** in the median"


def report_kernels(headlines: list[Row], suite: dict[str, list[Row]]) -> list[str]:
    aligned, ragged = map(list, zip(*suite.values(), strict=True))
    columns = ["stock, us", "FlagTree, us", "speed"]
    return [
        "## Products, attention and chains",
        format_table(
            ["bf16 unless an addition", *columns, "cuBLAS or cuDNN, us"],
            [
                [*row.format(), f"{row.library:.1f}" * math.isfinite(row.library)]
                for row in headlines
            ],
        ),
        "## Our own kernels, of the kinds that LLM libraries have",
        f"Five of these {len(suite)} are Liger-Kernel's. Their speed is {summarize(aligned)} at "
        f"aligned sizes, and {summarize(ragged)} at ragged ones. The slowest row is "
        f"{min(row.speed for row in aligned + ragged):.2f}x.",
        "![The speed of each kernel](nvidia-speed.svg)",
        format_table(
            ["kernel", "aligned", *columns, "ragged", *columns],
            [[name, *rows[0].format(), *rows[1].format()] for name, rows in suite.items()],
        ),
    ]


def report_host(sides: Sides, rows: list[Row]) -> list[str]:
    stock, ours = sides.in_turn("time_launches")
    launches = [
        [name, *(f"{s[name]:.1f} ({s[name] / s['`torch.add`']:.2f})" for s in (stock, ours))]
        for name in stock
    ]
    # A kernel that an earlier row has compiled counts for neither side.
    cold = [row.compile_seconds for row in rows if all(row.compile_seconds)]
    times = {
        f"median cold compilation, of {len(cold)}": map(statistics.median, zip(*cold, strict=True)),
        f"autotuning 16 configurations, {len(os.sched_getaffinity(0))} cores": sides.in_turn(
            "time_autotuning"
        ),
    }
    return [
        "## On the host",
        format_table(["launch, us (multiple of `torch.add`)", "stock", "FlagTree"], launches),
        format_table(
            ["seconds", "stock", "FlagTree", "speed"],
            [[name, f"{a:.3f}", f"{b:.3f}", f"{a / b:.2f}x"] for name, (a, b) in times.items()],
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the suite's kernels")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder to write to")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        sides = Sides(cache)
        machine = sides.together("describe_machine")[0]
        headlines = [measure(sides, *preparation) for preparation in HEADLINES]
        suite = {
            name: [measure(sides, "prepare_workload", name, ragged) for ragged in (False, True)]
            for name in sides.together("list_suite")[0]
            if re.search(arguments.only, name)
        }
        host = report_host(sides, [row for rows in suite.values() for row in rows])
    parts = [
        "# Our own kernels on NVIDIA",
        f"{machine}. `nox -s bench -- nvidia` writes this page, by [this method](nvidia.md#speed).",
        *report_kernels(headlines, suite),
        *host,
    ]
    print(*host, sep="\n")
    (arguments.out / "nvidia-speed.md").write_text("\n\n".join(parts) + "\n")
    speeds = {
        f"{kind} sizes": {name: rows[index].speed for name, rows in suite.items()}
        for index, kind in enumerate(("aligned", "ragged"))
    }
    plot_speeds(speeds, machine, "stock Triton's", arguments.out / "nvidia-speed.svg")


if __name__ == "__main__":
    main()
