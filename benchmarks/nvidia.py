"""The examples on flagtree-nvidia beside stock Triton, with outputs checked.

The two sides take turns, each in processes of its own: stock is `FLAGTREE_BACKEND=off`.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from common import Work, load_example, print_table, time_in_turns

TURNS = 3
randn = functools.partial(torch.randn, device="cuda")

#: A name, the work, the tensor that it writes, and what that should hold.
Case = tuple[str, Work, torch.Tensor, torch.Tensor]


def case(name: str, run, inputs: list, expected: torch.Tensor, *options: object) -> Case:
    out = torch.full_like(expected, torch.nan)
    return name, lambda: run(*inputs, out, *options), out, expected


def elementwise_cases() -> Iterator[Case]:
    add, dropout = load_example("vector_add"), load_example("dropout")
    for label, size in (("2^26", 2**26), ("2^26+3", 2**26 + 3)):
        x, y = randn(size).half(), randn(size).half()
        yield case(f"add, fp16, {label}", add.add, [x, y], x + y)
    for label, size in (("2^24", 2**24), ("2^24+3", 2**24 + 3)):
        x = randn(size)
        with torch.device("cuda"):
            keep = dropout.reference_uniform(7, size) >= 0.25
        yield case(f"dropout, {label}", dropout.dropout, [x], keep * x / 0.75, 0.25, 7)


def row_cases() -> Iterator[Case]:
    softmax, norm = load_example("softmax"), load_example("layer_norm")
    for width in (4096, 4093):
        x, dy = randn(16384, width, requires_grad=True), randn(16384, width)
        weight, bias = randn(width), randn(width)
        y = F.layer_norm(x, (width,), weight, bias)
        (dx,) = torch.autograd.grad(y, x, dy)
        moments = norm.forward(x, weight, bias, torch.empty_like(x))
        yield case(f"softmax, 16384 x {width}", softmax.softmax, [x], torch.softmax(x, 1))
        yield case(f"layer norm, 16384 x {width}", norm.forward, [x, weight, bias], y)
        yield case(
            f"layer norm backward, 16384 x {width}", norm.backward, [dy, x, weight, moments], dx
        )


def matrix_cases() -> Iterator[Case]:
    matmul, attention = load_example("matmul"), load_example("flash_attention")
    for m, n, k in ((4096, 4096, 4096), (2001, 2003, 1999)):
        a, b = randn(m, k).half() / 8, randn(k, n).half() / 8
        expected = (a.float() @ b.float()).half()
        yield case(f"matmul, fp16, {m} x {n} x {k}", matmul.matmul, [a, b], expected)
    for length in (4096, 4001):
        qkv = [randn(2, 16, length, 64).half() for _ in range(3)]
        expected = F.scaled_dot_product_attention(*qkv, is_causal=True)
        yield case(
            f"causal attention, 32 x {length} x 64", attention.attention, qkv, expected, True
        )


@triton.jit
def sum_of_many(out, a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    total = (
        tl.load(a + offsets) + tl.load(b + offsets) + tl.load(c + offsets) + tl.load(d + offsets)
    )
    tl.store(out + offsets, total + e + f + g + h + i + j + k + m + n + o + p + q)


def measure_launches() -> dict[str, float]:
    """Host time as a multiple of `torch.add`'s, which varies far less between processes."""
    add_kernel = load_example("vector_add").add_kernel
    x, y, out = randn(1024), randn(1024), randn(1024)
    few, many, reference = time_in_turns(
        [
            lambda: add_kernel[(1,)](x, y, out, 1024, BLOCK=1024),
            lambda: sum_of_many[(1,)](out, x, y, x, y, *range(2, 14), BLOCK=1024),
            lambda: torch.add(x, y, out=out),
        ],
        rounds=40, calls=200, settle=torch.cuda.synchronize,
    )  # fmt: skip
    return {"5 arguments": few / reference, "18 arguments": many / reference}


def measure() -> dict[str, dict[str, float]]:
    kernels = {}
    for cases in (elementwise_cases, row_cases, matrix_cases):
        for name, work, out, expected in cases():
            work()
            tolerance = 2e-3 if out.dtype == torch.float16 else 1e-4
            torch.testing.assert_close(out, expected, rtol=tolerance, atol=tolerance)
            kernels[name] = 1e3 * triton.testing.do_bench(work, return_mode="median")
    return {"kernel, us": kernels, "launch, multiple of torch.add": measure_launches()}


def main() -> None:
    runs: dict[str, list] = {"off": [], "nvidia": []}
    for _ in range(TURNS):
        for backend, results in runs.items():
            environment = os.environ | {"FLAGTREE_BACKEND": backend}
            output = subprocess.check_output(
                [sys.executable, __file__, "--measure"], env=environment
            )
            results.append(json.loads(output))
    print(
        f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, torch {torch.__version__}\n"
    )
    for table, names in runs["off"][0].items():
        rows = []
        for name in names:
            stock, ours = (
                statistics.median(run[table][name] for run in side) for side in runs.values()
            )
            rows.append([name, f"{stock:.2f}", f"{ours:.2f}", f"{stock / ours:.2f}x"])
        print_table([table, "stock", "FlagTree", "speed"], rows)


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        print(json.dumps(measure()))
    else:
        main()
