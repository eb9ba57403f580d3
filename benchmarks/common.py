"""What the benchmarks share."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DOCS = EXAMPLES.with_name("docs")

Work = Callable[[], object]


def load_example(name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def time_in_turns(
    works: Sequence[Work], rounds: int, calls: int, settle: Work = tuple
) -> list[float]:
    """Median seconds per call. Taking turns spreads the machine's moods over all sides."""
    samples: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, times in zip(works, samples, strict=True):
            work()
            settle()
            start = time.perf_counter()
            for _ in range(calls):
                work()
            times.append((time.perf_counter() - start) / calls)
    return [statistics.median(times) for times in samples]


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(format_table(header, rows), end="\n\n")


def plot_speeds(series: dict[str, dict[str, float]], title: str, peer: str, path: Path) -> None:
    """A bar for each kernel in each series."""
    from matplotlib import figure, rc_context

    kernels, height = list(next(iter(series.values()))), 0.8 / len(series)
    drawing = figure.Figure((8, 1 + len(kernels) * len(series) / 8), layout="constrained")
    axes = drawing.subplots()
    for index, (label, speeds) in enumerate(series.items()):
        places = [place + height * (index + 0.5) - 0.4 for place in range(len(kernels))]
        axes.barh(places, [speed - 1 for speed in speeds.values()], height, left=1, label=label)
    axes.set(xscale="log", xlabel=f"speed, as a multiple of {peer}", title=title)
    axes.set_xticks([1, 1.5, 2, 3, 5, 10, 15], ["1", "1.5", "2", "3", "5", "10", "15"])
    axes.set_yticks(range(len(kernels)), kernels)
    axes.set_ylim(len(kernels), -1)
    axes.minorticks_off()
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        drawing.savefig(path, metadata={"Date": None})
