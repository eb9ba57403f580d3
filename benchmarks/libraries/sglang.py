"""SGLang: the three kernels of its Triton attention backend, and quantised products."""

import torch

from libraries import references
from libraries.case import Case, Results, Shrink
from libraries.stand_ins import import_kernels
from workloads.case import randn

HEADS, KV_HEADS, HEAD = 32, 8, 128
#: The server's default.
SPLITS = 8


def _tokens(count: int, heads: int) -> list[torch.Tensor]:
    """Queries and their outputs, or keys and values."""
    return [randn(count, heads, HEAD) for _ in range(2)]


def prefill(size: Shrink) -> Case:
    attention = import_kernels("sglang.kernels.ops.attention.prefill_attention")
    lengths = [size(each) for each in (2011, 1873, 2048, 1990)]
    (q, out), (k, v) = _tokens(sum(lengths), HEADS), _tokens(sum(lengths), KV_HEADS)
    starts, used = references.starts(lengths), torch.tensor(lengths, dtype=torch.int32)

    def run() -> Results:
        attention.context_attention_fwd(q, k, v, out, starts, used, max(lengths))
        return out

    def reference() -> Results:
        slots = torch.arange(len(q)).split(lengths)
        return references.ragged_attention(q.split(lengths), k, v, slots)

    return Case(run, reference, [out])


def extend(size: Shrink) -> Case:
    attention = import_kernels("sglang.kernels.ops.attention.extend_attention")
    new = [size(each) for each in (1024, 1001, 777, 1290)]
    cached = [size(each) for each in (2048, 3001, 1530, 999)]
    (q, out), (k, v) = _tokens(sum(new), HEADS), _tokens(sum(new), KV_HEADS)
    cache, slots = _tokens(sum(cached), KV_HEADS), torch.randperm(sum(cached))
    starts = references.starts(new).long(), references.starts(cached)

    def run() -> Results:
        attention.extend_attention_fwd(
            q, k, v, out, *cache, *starts, slots, None, True, None, max(new), 1.0, 1.0
        )
        return out

    def reference() -> Results:
        pairs = zip(
            slots.split(cached), (len(slots) + torch.arange(len(q))).split(new), strict=True
        )
        keys, values = torch.cat([cache[0], k]), torch.cat([cache[1], v])
        return references.ragged_attention(q.split(new), keys, values, [*map(torch.cat, pairs)])

    return Case(run, reference, [out])


def decode(size: Shrink) -> Case:
    attention = import_kernels("sglang.kernels.ops.attention.decode_attention")
    lengths = references.decode_lengths(64, size(4096))
    (q, out), cache = _tokens(len(lengths), HEADS), _tokens(sum(lengths), KV_HEADS)
    starts, slots = references.starts(lengths), torch.randperm(sum(lengths))
    scratch = torch.empty(len(q), HEADS, SPLITS, HEAD), torch.empty(len(q), HEADS, SPLITS)
    splits = torch.full((len(q),), SPLITS, dtype=torch.int32)
    # The server asks for dependent launch wherever the GPU has it.
    dependent = q.is_cuda and torch.cuda.get_device_capability() >= (9, 0)

    def run() -> Results:
        attention.decode_attention_fwd(
            q, *cache, out, starts, slots, *scratch, splits, SPLITS, HEAD**-0.5, 1.0, 1.0,
            use_pdl=dependent,
        )  # fmt: skip
        return out

    return Case(
        run,
        lambda: references.ragged_attention(q.split(1), *cache, slots.split(lengths)),
        [out, *scratch],
    )


def block_matmul(size: Shrink, *shape: int) -> Case:
    multiply = import_kernels("sglang.kernels.ops.gemm.int8_kernel").w8a8_block_int8_matmul
    operands = references.block_operands(*map(size, shape), torch.int8)
    blocks = [references.SCALE_BLOCK] * 2
    return Case(
        lambda: multiply(*operands, blocks, torch.bfloat16),
        lambda: references.block_product(*operands),
    )


def scaled_matmul(size: Shrink, *shape: int) -> Case:
    multiply = import_kernels("sglang.kernels.ops.gemm.fp8_kernel").triton_scaled_mm
    m, n, k = map(size, shape)
    x, weight = (references.quantized(rows, k, torch.float8_e4m3fn) for rows in (m, n))
    x_scales, weight_scales = references.scales(m, 1), references.scales(n, 1)
    # Hopper sums fp8 products in fewer bits than fp32 has, here over the whole depth.
    return Case(
        lambda: multiply(x, weight.T, x_scales, weight_scales, torch.bfloat16),
        lambda: (x.float() * x_scales) @ (weight.float() * weight_scales).T,
        tolerance=4e-2,
    )
