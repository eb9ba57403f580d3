"""vLLM: paged attention, experts, products, batch-invariant operators and sampling."""

import math
from types import ModuleType

import torch
import triton
import triton.language as tl

from libraries import references
from libraries.case import Case, Results, Shrink
from libraries.stand_ins import import_kernels
from workloads.case import randn

PAGE, KV_HEADS = 16, 8
#: The server splits the keys of a batch of up to this many sequences into this many segments.
SPLIT_SEQUENCES, SEGMENTS = 128 // KV_HEADS, 16


def paged_attention(new: list[int], lengths: list[int], heads: int = 32, head: int = 128) -> Case:
    attention = import_kernels("vllm.v1.attention.ops.triton_unified_attention").unified_attention
    counts = [triton.cdiv(length, PAGE) for length in lengths]
    pages = torch.randperm(sum(counts)).split(counts)
    table = torch.zeros(len(lengths), 8192 // PAGE, dtype=torch.int32)
    for row, own in zip(table, pages, strict=True):
        row[: len(own)] = own
    # The server keeps a head's value right after its key.
    k, v = randn(sum(counts), PAGE, KV_HEADS, 2 * head).split(head, -1)
    q, out = randn(sum(new), heads, head), randn(sum(new), heads, head)
    scratch = [torch.empty(SPLIT_SEQUENCES, heads, SEGMENTS, *tail) for tail in ([head], [], [])]
    descale = torch.ones(()).expand(len(lengths), KV_HEADS)
    starts, used = references.starts(new), torch.tensor(lengths, dtype=torch.int32)
    most_new, longest = max(new), max(lengths)

    def run() -> Results:
        attention(
            q, k, v, out, starts, most_new, used, longest, head**-0.5, True, (-1, -1), table, 0,
            None, descale, descale, SPLIT_SEQUENCES, SEGMENTS, *scratch,
        )  # fmt: skip
        return out

    def reference() -> Results:
        slots = [
            (own[:, None] * PAGE + torch.arange(PAGE)).flatten()[:length]
            for own, length in zip(pages, lengths, strict=True)
        ]
        return references.ragged_attention(q.split(new), k.flatten(0, 1), v.flatten(0, 1), slots)

    return Case(run, reference, [out, *scratch])


def prefill(size: Shrink) -> Case:
    return paged_attention([size(2011)] * 4, [size(2011)] * 4)


def chunked_prefill(size: Shrink) -> Case:
    new = [size(each) for each in (1024, 517, 300, 203, 1, 1, 1, 1)]
    cached = map(size, (2048, 3001, 0, 1530, 777, 4000, 1999, 2600))
    return paged_attention(
        new, [a + b for a, b in zip(new, cached, strict=True)], heads=64, head=64
    )


def decode(size: Shrink) -> Case:
    return paged_attention([1] * 64, references.decode_lengths(64, size(4096)))


def split_decode(size: Shrink) -> Case:
    return paged_attention([1] * 8, [size(8000)] * 8)


def sort_by_expert(chosen: torch.Tensor, count: int, block: int) -> list[torch.Tensor]:
    """As the server's CUDA helper: choices in padded blocks, their experts, and their extent."""
    choices = chosen.flatten()
    order = torch.full((len(choices) + count * (block - 1),), len(choices), dtype=torch.int32)
    owners = torch.full((triton.cdiv(len(order), block),), -1, dtype=torch.int32)
    filled = 0
    for expert in range(count):
        own = (choices == expert).nonzero()[:, 0]
        blocks = triton.cdiv(len(own), block)
        order[filled * block :][: len(own)] = own
        owners[filled : filled + blocks] = expert
        filled += blocks
    return [order, owners, torch.tensor([filled * block], dtype=torch.int32)]


def experts(size: Shrink, tokens: int, count: int, top: int, hidden: int, inner: int) -> Case:
    """Both of a layer's products, without the activation between them, which is not Triton."""
    moe = import_kernels("vllm.model_executor.layers.fused_moe.fused_moe")
    shapes = (count, 2 * inner, hidden), (count, hidden, inner)
    config = moe.try_get_optimal_moe_config(*shapes, top, None, tokens)
    tokens, hidden, inner = size(tokens), size(hidden), size(inner)
    x, activated = randn(tokens, hidden), randn(tokens * top, inner)
    up, down = randn(count, 2 * inner, hidden), randn(count, hidden, inner)
    outputs = randn(tokens, top, 2 * inner), randn(tokens, top, hidden)
    shares, chosen = torch.randn(tokens, count).softmax(1).topk(top)
    routing = sort_by_expert(chosen, count, config["BLOCK_SIZE_M"])
    settings = config, tl.bfloat16, *[False] * 5

    def run() -> Results:
        multiply = moe.invoke_fused_moe_triton_kernel
        multiply(x, up, outputs[0], None, None, shares, *routing, False, top, *settings)
        multiply(activated, down, outputs[1], None, None, shares, *routing, True, 1, *settings)
        return outputs

    def reference() -> Results:
        first, second = (torch.empty(each.shape) for each in outputs)
        for expert in range(count):
            token, rank = (chosen == expert).nonzero().T
            first[token, rank] = x[token].float() @ up[expert].float().T
            second[token, rank] = activated[token * top + rank].float() @ down[expert].float().T
        return first, second * shares[..., None]

    return Case(run, reference, outputs)


def block_matmul(size: Shrink, *shape: int) -> Case:
    fp8 = import_kernels("vllm.model_executor.layers.quantization.utils.fp8_utils")
    operands = references.block_operands(*map(size, shape), torch.float8_e4m3fn)
    blocks = [references.SCALE_BLOCK] * 2
    return Case(
        lambda: fp8.w8a8_triton_block_scaled_mm(*operands, blocks, torch.bfloat16),
        lambda: references.block_product(*operands),
    )


def _invariant() -> ModuleType:
    return import_kernels("vllm.model_executor.determinism.batch_invariant")


def matmul(size: Shrink, m: int, n: int, k: int) -> Case:
    multiply = _invariant().matmul_persistent
    x, weight = randn(size(m), size(k)), randn(size(n), size(k)).T
    return Case(lambda: multiply(x, weight), lambda: x.float() @ weight.float())


def log_softmax(size: Shrink, *shape: int) -> Case:
    operator, x = _invariant().log_softmax, 2 * randn(*map(size, shape))
    return Case(lambda: operator(x), lambda: x.float().log_softmax(1), tolerance=5e-3)


def rms_norm(size: Shrink, rows: int, width: int) -> Case:
    operator = _invariant().rms_norm_batch_invariant
    x, weight = 3 * randn(size(rows), width), randn(width)
    return Case(
        lambda: operator(x, weight, references.EPSILON),
        lambda: references.rms_norm(x.float(), weight),
    )


def _logits(rows: int, vocabulary: int) -> torch.Tensor:
    """Widened from bf16, as a model's are. None then lies within rounding of a threshold."""
    return (2 * randn(rows, vocabulary)).float()


def token_logprobs(_: Shrink, rows: int, vocabulary: int) -> Case:
    compute = import_kernels("vllm.v1.worker.gpu.sample.logprob").compute_token_logprobs
    # The sampled token, and five more.
    logits, tokens = _logits(rows, vocabulary), torch.randint(vocabulary, (rows, 6))
    return Case(
        lambda: compute(logits, tokens),
        lambda: logits.double().log_softmax(1).gather(1, tokens),
        tolerance=1e-4,
    )


def min_p(_: Shrink, rows: int, vocabulary: int) -> Case:
    apply = import_kernels("vllm.v1.worker.gpu.sample.min_p").apply_min_p
    logits, requests = _logits(rows, vocabulary), torch.arange(rows, dtype=torch.int32)
    share = 0.05
    shares, timed = torch.full((rows,), share), logits.clone()

    # Filtering again changes nothing, and reads and writes as much.
    def run(target: torch.Tensor = timed) -> Results:
        apply(target, requests, shares)
        return target

    def reference() -> Results:
        return logits.masked_fill(logits < logits.amax(1, True) + math.log(share), -torch.inf)

    return Case(run, reference, run_afresh=lambda: run(logits.clone()), tolerance=0)


def murmur3(*words: torch.Tensor | int) -> torch.Tensor:
    """Austin Appleby's 32-bit MurmurHash3, with a seed of zero."""
    low = 2**32 - 1

    def rotate(value: torch.Tensor, bits: int) -> torch.Tensor:
        return (value << bits | value >> 32 - bits) & low

    state = torch.tensor(0)
    for word in map(torch.as_tensor, words):
        scrambled = rotate(word * 0xCC9E2D51 & low, 15) * 0x1B873593 & low
        state = rotate(state ^ scrambled, 13) * 5 + 0xE6546B64 & low
    state = state ^ 4 * len(words)
    for bits, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> bits) * factor & low
    return state


def gumbel(_: Shrink, rows: int, vocabulary: int) -> Case:
    sample = import_kernels("vllm.v1.worker.gpu.sample.gumbel").gumbel_sample
    logits, requests = _logits(rows, vocabulary), torch.arange(rows, dtype=torch.int32)
    temperatures = 0.6 + 0.6 * torch.rand(rows)
    seeds, positions = torch.randint(2**31, (rows,)), torch.randint(4096, (rows,))

    def reference() -> Results:
        bits = murmur3(seeds[:, None], 0, positions[:, None], torch.arange(vocabulary))
        noise = -(-(-(bits.double() + 0.5) / 2**32).log1p()).log()
        return (logits / temperatures[:, None] + noise).argmax(1)

    return Case(
        lambda: sample(logits, requests, temperatures, seeds, positions, True, False), reference
    )
