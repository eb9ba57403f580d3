"""The sanitizer's cost, beside the plain CPU backend and Triton's interpreter.

The first rows are the kernels of `workloads`, ragged and at their small sizes, as in a test. The
others are those of the CPU's benchmark, on 2,047 x 1,531 elements. Each side is a process of its
own, and compilation is not timed. The interpreter's results are not checked, as it cannot compute
in bf16.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator

from common import Work, print_table, time_in_turns

_OWN = [sys.executable, __file__, "--measure"]
_IS_INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))


def list_works() -> Iterator[tuple[str, Work]]:
    import torch

    from cpu_cases import PAIRS
    from workloads import WORKLOADS

    for workload in WORKLOADS:
        case = workload.build(ragged=True, small=True)
        if not _IS_INTERPRETED:
            case.check()
        yield workload.name, case.run
    for name, make in PAIRS.items():
        pair = make(torch.randn(2047, 1531))
        yield f"{name}, large", functools.partial(pair.ours, *pair.inputs)


def measure() -> None:
    seconds = {}
    for name, work in list_works():
        if _IS_INTERPRETED:
            seconds[name] = timeit.timeit(work, number=1)
        else:
            (seconds[name],) = time_in_turns([work], rounds=5, calls=3)
    print(json.dumps(seconds))


def run(*wrapper: str, **environment: str) -> dict[str, float]:
    settings = os.environ | {"FLAGTREE_BACKEND": "cpu"} | environment
    printed = subprocess.check_output([*wrapper, *_OWN], env=settings, text=True)
    return dict(json.loads(printed.partition("\n")[0]))


def main() -> None:
    plain, sanitized = run(), run(sys.executable, "-m", "flagtree", "sanitize", "--")
    interpreted = run(FLAGTREE_BACKEND="off", TRITON_INTERPRET="1")
    costs = {name: sanitized[name] / plain[name] for name in plain}
    gains = {name: interpreted[name] / sanitized[name] for name in interpreted}
    rows = [
        [name, f"{plain[name] * 1e6:.0f}", f"{cost:.1f}", f"{gains[name]:.0f}"]
        for name, cost in costs.items()
    ]
    for label, combine in (
        ("median", statistics.median),
        ("geometric mean", statistics.geometric_mean),
    ):
        rows.append([label, "", f"{combine(costs.values()):.1f}", f"{combine(gains.values()):.0f}"])
    print_table(["kernel", "plain, us", "sanitized / plain", "interpreter / sanitized"], rows)


if __name__ == "__main__":
    measure() if sys.argv[1:] == ["--measure"] else main()
