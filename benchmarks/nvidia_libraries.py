"""Other people's Triton kernels under stock Triton and under flagtree-nvidia, on one GPU.

Writes nvidia-libraries.md to docs/. The libraries must be importable, without their dependencies.
"""

import re
import statistics
from importlib import metadata

from common import format_table
from libraries import CASES
from sides import METHOD, Side, list_failures, measure, parse_arguments, publish

DISTRIBUTIONS = {
    "vLLM": "vllm",
    "SGLang": "sglang",
    "Liger-Kernel": "liger-kernel",
    "FlagGems": "flag-gems",
    "Flash Linear Attention": "fla-core",
}
COLUMNS = [
    "kernel",
    *("GPU, us: stock", "FlagTree", "speed"),
    *("call, us: stock", "FlagTree", "speed"),
    *("compilation, s: stock", "FlagTree"),
]


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def format_row(name: str, stock: Side, ours: Side) -> list[str]:
    if stock.failure or ours.failure:
        times = ["failed" if side.failure else f"{side.gpu_us:.1f}" for side in (stock, ours)]
        return [name, *times, *[""] * (len(COLUMNS) - 3)]
    cells = [name + " (GPU time has host gaps)" * (stock.has_gaps or ours.has_gaps)]
    for before, after in ((stock.gpu_us, ours.gpu_us), (stock.call_us, ours.call_us)):
        cells += [f"{before:.1f}", f"{after:.1f}", f"{before / after:.2f}x"]
    return [*cells, f"{stock.compile_seconds:.2f}", f"{ours.compile_seconds:.2f}"]


def summarize(results: dict[str, list[Side]]) -> list[str]:
    rows = {name: sides for name, sides in results.items() if not any(s.failure for s in sides)}
    if not rows:
        return []
    speeds = {
        "GPU time": {name: stock.gpu_us / ours.gpu_us for name, (stock, ours) in rows.items()},
        "time per call": {
            name: stock.call_us / ours.call_us for name, (stock, ours) in rows.items()
        },
    }
    table = format_table(
        [f"speed over {len(rows)} of {len(results)} rows", "geometric mean", "median", "slowest"],
        [
            [
                kind,
                f"**{statistics.geometric_mean(by_name.values()):.2f}x**",
                f"**{statistics.median(by_name.values()):.2f}x**",
                f"{min(by_name.values()):.2f}x: {min(by_name, key=by_name.__getitem__)}",
            ]
            for kind, by_name in speeds.items()
        ],
    )
    # A kernel that an earlier row has compiled counts for neither side.
    cold = [
        ours.compile_seconds / stock.compile_seconds
        for stock, ours in rows.values()
        if stock.compile_seconds and ours.compile_seconds
    ]
    if not cold:
        return [table]
    return [
        table,
        f"In the median, compiling takes {statistics.median(cold):.2f}x as long as stock's.",
    ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    chosen = {name: case for name, case in CASES.items() if re.search(arguments.only, name)}
    machine, results = measure(chosen, calls=True)
    owners = ", ".join(f"{name} {_version(each)}" for name, each in DISTRIBUTIONS.items())
    parts = [
        "# Other people's kernels on NVIDIA",
        f"{machine}. `nox -s bench -- nvidia_libraries` writes this page.",
        f"The kernels are those of {owners}, and torch's Inductor. They are unmodified, and are "
        "called through their own wrappers with their own configurations. The servers around "
        "vLLM's and SGLang's are replaced by stand-ins. The list was fixed before any tuning.",
        *summarize(results),
        format_table(COLUMNS, [format_row(name, *sides) for name, sides in results.items()]),
        "## Method",
        f"{METHOD} Where a wrapper itself waits for the GPU, its kernels are summed from a trace. "
        "The time of a call is the wall clock of calls back to back, host included, with both "
        "sides on the same CPU core.",
        "Compilation is the sum over a row's kernels and configurations, with all cores busy, and "
        "zero where an earlier row had the same kernel. FlagTree compiles an autotuner's "
        "configurations at once, so there the sum exceeds the wait.",
    ]
    publish(arguments.out / "nvidia-libraries.md", parts, list_failures(results))


if __name__ == "__main__":
    main()
