"""Other people's kernels on the CPU, beside torch.compile of a plain torch version.

The kernels are flash-linear-attention's and vLLM's, through their own wrappers and with their own
configurations, in bf16. The plain versions use the same algorithms.
"""

import argparse
import functools
import re
import statistics
from collections.abc import Callable

import torch
import torch.nn.functional as F
import triton.language as tl
from torch import Tensor

import flagtree
from common import print_table, time_in_turns
from cpu import keep_freed_memory
from libraries import references, vllm
from libraries.case import compare
from libraries.stand_ins import import_kernels
from workloads.case import randn

#: The library's call, the plain version, and its inputs.
Sides = tuple[Callable[[], Tensor], Callable[..., Tensor], tuple[Tensor, ...]]
_CHUNK = 64


def _split(*tensors: Tensor) -> list[Tensor]:
    """From batch x tokens x heads x features to chunks x batch x heads x tokens x features."""
    return [each.float().unflatten(1, (-1, _CHUNK)).permute(1, 0, 3, 2, 4) for each in tensors]


def _join(chunks: Tensor) -> Tensor:
    return chunks.permute(1, 0, 3, 2, 4).flatten(1, 2).bfloat16()


def gla() -> Sides:
    from fla.ops.gla import chunk_gla

    def plain(*inputs: Tensor) -> Tensor:
        q, k, v, g = _split(*inputs)
        g = g.cumsum(-2)
        q, last = q * g.exp() * q.shape[-1] ** -0.5, g[..., -1:, :]
        updates = (k * (last - g).exp()).mT @ v
        states = [torch.zeros_like(updates[0])]
        for decay, update in zip(last.exp().mT[:-1], updates[:-1], strict=True):
            states.append(states[-1] * decay + update)
        return _join(q @ torch.stack(states) + (q @ (k * (-g).exp()).mT).tril() @ v)

    *qkv, gate = randn(4, 1, 1024, 8, 128)
    inputs = *qkv, F.logsigmoid(gate) / 16
    return lambda: chunk_gla(*inputs)[0], plain, inputs


def delta_rule() -> Sides:
    from fla.ops.delta_rule import chunk_delta_rule

    def plain(q: Tensor, k: Tensor, v: Tensor, beta: Tensor) -> Tensor:
        q, k, v, beta = _split(q * q.shape[-1] ** -0.5, k, v, beta[..., None])
        identity = torch.eye(_CHUNK)
        mixing = torch.linalg.solve_triangular(
            (beta * k @ k.mT).tril(-1) + identity, identity, upper=False
        )
        w, u, scores = mixing @ (beta * k), mixing @ (beta * v), (q @ k.mT).tril()
        state, outputs = q.new_zeros(*q.shape[1:3], k.shape[-1], v.shape[-1]), []
        for i in range(len(q)):
            new = u[i] - w[i] @ state
            outputs.append(q[i] @ state + scores[i] @ new)
            state = state + k[i].mT @ new
        return _join(torch.stack(outputs))

    q, k, v = randn(3, 1, 1024, 8, 128)
    inputs = q, F.normalize(k, dim=-1), v, randn(1, 1024, 8).sigmoid()
    return lambda: chunk_delta_rule(*inputs)[0], plain, inputs


def paged_attention(count: int, new: int, length: int) -> Sides:
    attention = import_kernels("vllm.v1.attention.ops.triton_unified_attention").unified_attention
    heads, head, pages = 32, 128, length // vllm.PAGE
    table = torch.randperm(count * pages).view(count, pages).int()
    k, v = randn(count * pages, vllm.PAGE, vllm.KV_HEADS, 2 * head).split(head, -1)
    q, starts = randn(count * new, heads, head), references.starts([new] * count)
    used, descale = torch.full((count,), length).int(), torch.ones(()).expand(count, vllm.KV_HEADS)

    def run() -> Tensor:
        out = torch.empty_like(q)
        attention(
            q, k, v, out, starts, new, used, length, head**-0.5, True, (-1, -1), table, 0, None,
            descale, descale,
        )  # fmt: skip
        return out

    def plain(q: Tensor, k: Tensor, v: Tensor, table: Tensor) -> Tensor:
        keys, values = (each[table].flatten(1, 2).transpose(1, 2) for each in (k, v))
        queries = q.unflatten(0, (count, new)).transpose(1, 2)
        out = F.scaled_dot_product_attention(
            queries, keys, values, is_causal=new > 1, enable_gqa=True
        )
        return out.transpose(1, 2).flatten(0, 1)

    return run, plain, (q, k, v, table)


def experts(tokens: int) -> Sides:
    """The first of a layer's two products. Both sides are given the sorted tokens."""
    moe = import_kernels("vllm.model_executor.layers.fused_moe.fused_moe")
    count, top, hidden, inner = 16, 2, 2048, 768
    x, up = randn(tokens, hidden), randn(count, 2 * inner, hidden)
    config = moe.try_get_optimal_moe_config(up.shape, (count, hidden, inner), top, None, tokens)
    shares, chosen = torch.randn(tokens, count).softmax(1).topk(top)
    routing = vllm.sort_by_expert(chosen, count, config["BLOCK_SIZE_M"])
    sizes = chosen.flatten().bincount(minlength=count).tolist()

    def run() -> Tensor:
        out = x.new_empty(tokens, top, 2 * inner)
        settings = False, top, config, tl.bfloat16, *[False] * 5
        moe.invoke_fused_moe_triton_kernel(x, up, out, None, None, shares, *routing, *settings)
        return out

    def plain(x: Tensor, up: Tensor, order: Tensor) -> Tensor:
        groups = enumerate(x[order // top].split(sizes))
        products = torch.cat([rows @ up[expert].T for expert, rows in groups if len(rows)])
        return torch.empty_like(products).index_copy(0, order, products).unflatten(0, (tokens, top))

    return run, plain, (x, up, chosen.flatten().argsort())


def sampler() -> Sides:
    sample = import_kernels("vllm.v1.worker.gpu.sample.gumbel").gumbel_sample
    rows, vocabulary = 32, 151936
    logits, requests = (2 * randn(rows, vocabulary)).float(), torch.arange(rows, dtype=torch.int32)
    temperatures = 0.6 + 0.6 * torch.rand(rows)
    seeds, positions = torch.randint(2**31, (rows,)), torch.randint(4096, (rows,))

    def plain(logits: Tensor, temperatures: Tensor, seeds: Tensor, positions: Tensor) -> Tensor:
        bits = vllm.murmur3(seeds[:, None], 0, positions[:, None], torch.arange(vocabulary))
        noise = -(-(-(bits.float() + 0.5) / 2**32).log1p()).log()
        return (logits / temperatures[:, None] + noise).argmax(1)

    run = functools.partial(sample, logits, requests, temperatures, seeds, positions, True, False)
    return run, plain, (logits, temperatures, seeds, positions)


CASES: dict[str, Callable[[], Sides]] = {
    "chunk_gla, 1024 tokens x 8 x 128": gla,
    "chunk_delta_rule, 1024 tokens x 8 x 128": delta_rule,
    "paged attention, prefill of 512": functools.partial(paged_attention, 1, 512, 512),
    "paged attention, decode of 16 x 1024": functools.partial(paged_attention, 16, 1, 1024),
    "fused MoE, 16 experts, 512 tokens": functools.partial(experts, 512),
    "fused MoE, 16 experts, 16 tokens": functools.partial(experts, 16),
    "Gumbel sampler, 32 x 151936": sampler,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the rows' names")
    names = filter(re.compile(parser.parse_args().only).search, CASES)
    keep_freed_memory()
    flagtree.use("cpu")
    rows, speeds = [], []
    for name in names:
        torch.manual_seed(0)
        ours, plain, inputs = CASES[name]()
        theirs = functools.partial(torch.compile(plain, dynamic=False), *inputs)
        ours()
        # This fills every new tensor with NaN.
        torch.use_deterministic_algorithms(True)
        found = ours()
        torch.use_deterministic_algorithms(False)
        compare(found, theirs(), 3e-2, name)
        mine, other = time_in_turns([ours, theirs], rounds=9, calls=1)
        speeds.append(other / mine)
        rows.append([name, f"{mine * 1e3:.1f}", f"{other * 1e3:.1f}", f"{other / mine:.2f}x"])
    rows.append(["median", "", "", f"{statistics.median(speeds):.2f}x"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(speeds):.2f}x"])
    print_table(["", "FlagTree, ms", "torch.compile, ms", "speed"], rows)


if __name__ == "__main__":
    with torch.no_grad():
        main()
