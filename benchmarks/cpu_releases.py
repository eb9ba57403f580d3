"""flagtree-cpu beside another build of it, on the kernels of cpu.py, with outputs checked.

Each build runs in a process of its own, and the two take turns.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import torch
import triton

import cpu
from common import Work, print_table
from cpu_cases import PAIRS
from workloads.case import compare

ROUNDS, COMPILATIONS = 31, 5


def list_cases() -> Iterator[tuple[str, Work, Work]]:
    """Each case's name, its work and its check."""
    torch.manual_seed(0)
    for name, make_pair in PAIRS.items():
        for dtype in cpu.DTYPES:
            for shape in cpu.SHAPES:
                pair = make_pair(torch.randn(cpu.SHAPES[shape], dtype=cpu.DTYPES[dtype]))
                work = functools.partial(pair.ours, *pair.inputs)
                yield f"{name}, {dtype}, {shape}", work, functools.partial(cpu.check, pair, name)
    for name, ours, theirs, out in cpu.list_products():
        yield name, ours, functools.partial(check_product, name, ours, theirs, out)


def check_product(name: str, ours: Work, theirs: Callable[[], Any], out: torch.Tensor) -> None:
    out.fill_(torch.nan)
    ours()
    compare(out, theirs(), name)


def serve() -> None:
    """Answers each line of standard input with a line of JSON."""
    cpu.keep_freed_memory()
    compiled: list[Any] = []

    def note(src: Any, metadata: dict[str, Any], times: Any, **_: object) -> None:
        options = {name: metadata[name] for name in ("num_warps", "num_stages")}
        compiled.append((src, options, times.total / 1e3))

    triton.knobs.compilation.listener = note
    triton.knobs.compilation.always_compile = True
    cases, sources = list_cases(), []
    for request in map(str.strip, sys.stdin):
        answer: object = None
        compiled.clear()
        if request == "next" and (case := next(cases, None)):
            answer, work, check = case
            check()
            sources = list(compiled)
        elif request == "run":
            (answer,) = cpu.time_milliseconds(work, rounds=1)
        elif request == "compile":
            for source, options, _ in sources:
                triton.compile(source, options=options)
            answer = sum(milliseconds for *_, milliseconds in compiled)
        print(json.dumps(answer), flush=True)


def ask(worker: subprocess.Popen[str], request: str) -> Any:
    assert worker.stdin and worker.stdout
    print(request, file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def take_turns(workers: list[subprocess.Popen[str]], request: str, rounds: int) -> list[float]:
    samples = [[ask(worker, request) for worker in workers] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*samples, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has the other build")
    pythons = sys.executable, parser.parse_args().python
    rows, ratios = [], {"run": list[float](), "compile": list[float]()}
    with tempfile.TemporaryDirectory() as empty_cache:
        start = functools.partial(
            subprocess.Popen,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=os.path.dirname(__file__),
            env={**os.environ, "FLAGTREE_BACKEND": "cpu", "TRITON_CACHE_DIR": empty_cache},
        )
        command = "-c", "import cpu_releases; cpu_releases.serve()"
        with start([pythons[0], *command]) as ours, start([pythons[1], *command]) as other:
            while (name := ask(ours, "next")) and ask(other, "next"):
                rows.append([name])
                for request, rounds in (("run", ROUNDS), ("compile", COMPILATIONS)):
                    mine, theirs = take_turns([ours, other], request, rounds)
                    # A case that reuses an earlier one's kernel compiles nothing.
                    ratios[request] += [mine / theirs] if theirs else []
                    rows[-1].append(f"{mine:.2f} and {theirs:.2f}" if theirs else "")
    print_table(["ms, this build's and the other's", *ratios], rows)
    for request, found in ratios.items():
        print(
            f"Time to {request}, over the other build's: median {statistics.median(found):.3f}, "
            f"geometric mean {statistics.geometric_mean(found):.3f}, "
            f"{min(found):.2f} to {max(found):.2f} in {len(found)} cases."
        )


if __name__ == "__main__":
    main()
