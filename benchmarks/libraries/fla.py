"""Flash Linear Attention's softmax attention, forward and backward."""

from fla.ops.attn import parallel_attn

from libraries import references
from libraries.case import Case, Results, Shrink
from workloads.case import randn


def attention(size: Shrink, batch: int, heads: int, length: int, head: int) -> Case:
    *qkv, upstream = (randn(batch, size(length), heads, head) for _ in range(4))

    def run() -> Results:
        results = references.with_gradients(parallel_attn, qkv, upstream)
        return [each.transpose(1, 2) for each in results]

    def reference() -> Results:
        by_head = [each.transpose(1, 2) for each in qkv]
        return references.dense_attention(by_head, upstream.transpose(1, 2))

    return Case(run, reference, tolerance=references.GRADIENT_TOLERANCE)
