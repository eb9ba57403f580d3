"""A program to record and to serve, whose arguments are sizes. It prints what it did, as JSON."""

import json
import sys

import torch
import triton
import triton.language as tl

FACTOR = tl.constexpr(2)
CONFIGS = [
    triton.Config({"BLOCK_M": rows, "BLOCK_N": columns})
    for rows, columns in ((16, 16), (32, 32), (64, 16))
]


@triton.jit
def scale(x):
    return x * FACTOR


@triton.jit
def double(x_ptr, out_ptr, size, steps, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i * steps[0], mask=i < size)
    tl.store(out_ptr + i * steps[1], scale(x), mask=i < size)


def keep_fitting(configs, arguments, **named):
    return [each for each in configs if each.kwargs["BLOCK_M"] <= max(arguments["M"], 32)]


@triton.autotune(
    CONFIGS, ["M"], prune_configs_by={"early_config_prune": keep_fitting}, cache_results=True
)
@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, M, N, K, alpha, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, 16):
        k = start + tl.arange(0, 16)
        a = tl.load(a_ptr + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        b = tl.load(b_ptr + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), 0)
        total = tl.dot(a, b, total, input_precision="ieee")
    tl.store(c_ptr + rows * N + columns, alpha * total, (rows < M) & (columns < N))


def run(size):
    """An odd size also has other strides, and misaligned tensors."""
    odd = size % 2
    x, out = torch.randn(2 * size + 1)[odd :: 1 + odd][:size], torch.full((size,), torch.nan)
    double[(triton.cdiv(size, 64),)](x, out, size, (x.stride(0), 1), BLOCK=64)
    assert torch.equal(out, FACTOR.value * x)
    a, b = torch.randn(2, size, size)
    c = torch.full((size, size), torch.nan)

    def grid(config):
        return triton.cdiv(size, config["BLOCK_M"]), triton.cdiv(size, config["BLOCK_N"])

    matmul[grid](a, b, c, size, size, size, 0.5)
    torch.testing.assert_close(c, 0.5 * a @ b, atol=1e-4, rtol=1e-4)
    return matmul.best_config.kwargs


def main():
    report = {"compiled": 0, "timed": 0}

    def count_compilation(**facts):
        report["compiled"] += 1

    def time(work, quantiles):
        """The last configuration wins, or with `--first` the first."""
        report["timed"] += 1
        work()
        return [report["timed"] * (1 if "--first" in sys.argv else -1)] * 3

    triton.knobs.compilation.listener, matmul.do_bench = count_compilation, time
    report["choices"] = [run(int(each)) for each in sys.argv[1:] if each.isdigit()]
    print(json.dumps(report))


if __name__ == "__main__":
    main()
