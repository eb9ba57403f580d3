"""What a bundle saves on the CPU: a Liger training step, and the time to open a large bundle.

The step is recorded with 64 tokens. It is then served from a moved, read-only copy with
FLAGTREE_ON_MISS=error, at 20 other lengths, and compared with torch. Each figure is the median of
five new processes, and leaves out imports and torch's own first step.
"""

import json
import sys
import tempfile
import time
import timeit
from pathlib import Path

from bundling import SERVED, Program
from common import print_table


def _time_step(*lengths: str) -> list[float]:
    import torch

    from liger_step import train

    seconds = []
    for tokens in map(int, lengths):
        expected, start = train(tokens, is_liger=False), time.perf_counter()
        found = train(tokens, is_liger=True)
        seconds.append(time.perf_counter() - start)
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    return seconds


def _time_kernel() -> list[float]:
    """Its first launch, and a later one."""
    import torch

    import flagtree
    from common import load_example

    kernel, x = load_example("vector_add").add_kernel, torch.ones(64)
    flagtree.device()

    def launch() -> None:
        kernel[(1,)](x, x, x, 64, 64)

    return [timeit.timeit(launch, number=1), min(timeit.repeat(launch, number=2000)) / 2000]


def _pad(path: Path, count: int) -> None:
    """Adds namesakes of the bundle's kernel, with other constants, until it has `count`."""
    from flagtree._bundle import storage

    shelf = storage.Bundle(path).kernels
    entry = storage.read_entry((present := shelf.list_all())[0])
    files = entry.metadata_file.read_bytes(), entry.binary_file.read_bytes()
    for number in range(len(present), count):
        arguments = [*entry.family["arguments"], ["PADDING", f"= {number}"]]
        shelf.add_kernel(entry.family | {"arguments": arguments}, entry.member, *files)


def main(folder: Path) -> None:
    program, warm = Program(__file__, "cpu"), {"TRITON_CACHE_DIR": folder / "cache"}
    sides = program.compare_first_steps(folder, "step")
    print_table(
        ["Liger step, from", "first, ms"], [[k, f"{v[0] * 1e3:.0f}"] for k, v in sides.items()]
    )

    program.record(bundle := folder / "padded", "kernel", **warm)
    sides = {"a warm cache": program.repeat("kernel", **warm)}
    for count in 50, 5000:
        _pad(bundle, count)
        sides[f"a bundle of {count}"] = program.repeat("kernel", FLAGTREE_BUNDLE=bundle, **SERVED)
    rows = [
        [name, f"{first * 1e3:.1f}", f"{later * 1e6:.2f}"] for name, (first, later) in sides.items()
    ]
    print_table(["One kernel, from", "first launch, ms", "later launches, us"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_time_step(*sys.argv[2:]) if sys.argv[1] == "step" else _time_kernel()))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(temporary))
