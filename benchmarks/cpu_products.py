"""Products and a gather on the CPU, beside torch on the same threads, with outputs checked.

torch computes bf16 and int8 products with oneDNN. The kernels are plain ones of ours, each at the
best of its configurations.
"""

import argparse
import functools
import re
import statistics
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import flagtree
from common import Work, load_example, print_table, time_in_turns
from cpu import keep_freed_memory
from workloads.case import compare

Row = tuple[str, Work, Work, torch.Tensor]
_BLOCKS = (
    (128, 128, 64),
    (128, 256, 64),
    (128, 256, 128),
    (256, 256, 128),
    (8, 64, 256),
    (16, 32, 256),
)
#: M, N and K.
_SHAPES = {"square": (2048, 2048, 2048), "ragged": (1531, 2047, 1000), "8 rows": (8, 8192, 4096)}


def _keep_sensible(
    configs: list[triton.Config], arguments: dict[str, int], **_: object
) -> list[triton.Config]:
    return [each for each in configs if (each.kwargs["BLOCK_M"] <= 16) == (arguments["M"] <= 16)]


@triton.autotune(
    [triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k}) for m, n, k in _BLOCKS],
    key=["M", "N", "K", "stride_k"],
    prune_configs_by={"early_config_prune": _keep_sensible},
)
@triton.jit
def linear_kernel(
    x_ptr, w_ptr, bias_ptr, out_ptr, M, N, K, stride_k, stride_n,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros(
        (BLOCK_M, BLOCK_N), tl.int32 if x_ptr.dtype.element_ty == tl.int8 else tl.float32
    )
    for start in range(0, K, BLOCK_K):
        k = start + tl.arange(0, BLOCK_K)
        x = tl.load(x_ptr + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        w = tl.load(
            w_ptr + k[:, None] * stride_k + columns * stride_n, (k[:, None] < K) & (columns < N), 0
        )
        total = tl.dot(x, w, total, input_precision="ieee", out_dtype=total.dtype)
    if bias_ptr is not None:
        total += tl.load(bias_ptr + columns, columns < N, 0)
    tl.store(out_ptr + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def gather_kernel(table_ptr, index_ptr, out_ptr, size, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + i, tl.load(table_ptr + tl.load(index_ptr + i, i < size), i < size), i < size)


def linear(x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, out: torch.Tensor) -> None:
    (m, k), n = x.shape, w.shape[1]

    def grid(config: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(m, config["BLOCK_M"]), triton.cdiv(n, config["BLOCK_N"])

    linear_kernel[grid](x, w, bias, out, m, n, k, *w.stride())


def _list_products() -> Iterator[Row]:
    for label, (m, n, k) in _SHAPES.items():
        x, w = torch.randn(m, k), torch.randn(n, k) / k**0.5
        for kind, a, b, multiply, result in (
            ("bf16", x.bfloat16(), w.bfloat16(), torch.mm, torch.bfloat16),
            ("int8", (20 * x).char(), (500 * w).char(), torch._int_mm, torch.int32),
        ):
            for layout, weight in ("", b.T.contiguous()), (", transposed weight", b.T):
                out = torch.empty(m, n, dtype=result)
                ours = functools.partial(linear, a, weight, None, out)
                yield (
                    f"{kind} matmul, {label}{layout}",
                    ours,
                    functools.partial(multiply, a, weight),
                    out,
                )
        bias, out = torch.randn(n), torch.empty(m, n)
        ours = functools.partial(linear, x, w.T, bias, out)
        yield f"fp32 linear layer, {label}", ours, functools.partial(F.linear, x, w, bias), out


def _list_others() -> Iterator[Row]:
    attention = load_example("flash_attention").attention
    for kind, dtype in ("fp32", torch.float32), ("bf16", torch.bfloat16):
        for length, head in (1024, 64), (1000, 64), (777, 128):
            *qkv, out = torch.randn(4, 1, 8, length, head, dtype=dtype)
            yield (
                f"{kind} causal attention, 8 x {length} x {head}",
                functools.partial(attention, *qkv, out, True),
                functools.partial(F.scaled_dot_product_attention, *qkv, is_causal=True),
                out,
            )
    table, index, out = torch.randn(4096), torch.randint(4096, (1 << 22,)), torch.empty(1 << 22)
    ours = functools.partial(
        gather_kernel[(len(index) // 1024,)], table, index, out, len(index), 1024
    )
    yield "gather from 4,096 floats", ours, functools.partial(table.index_select, 0, index), out


def report(description: str | None, *listings: Callable[[], Iterator[Row]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help="a pattern for the rows' names")
    pattern = parser.parse_args().only
    keep_freed_memory()
    flagtree.use("cpu")
    rows, speeds = [], []
    for name, ours, theirs, out in (row for listing in listings for row in listing()):
        if not re.search(pattern, name):
            continue
        ours()
        out.fill_(torch.nan if out.is_floating_point() else -1)
        ours()
        compare(out, theirs(), name)
        mine, other = time_in_turns([ours, theirs], rounds=9, calls=1)
        speeds.append(other / mine)
        rows.append([name, f"{mine * 1e3:.2f}", f"{other * 1e3:.2f}", f"{other / mine:.2f}x"])
    rows.append(["median", "", "", f"{statistics.median(speeds):.2f}x"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(speeds):.2f}x"])
    device = flagtree.device()
    print(f"{device.name}, {flagtree.target('cpu').arch}, {device.core_count} threads")
    print_table(["", "FlagTree, ms", "torch, ms", "speed"], rows)


if __name__ == "__main__":
    report(__doc__, _list_products, _list_others)
