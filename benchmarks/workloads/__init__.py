"""Ordinary Triton kernels, written as LLM libraries write them for GPUs, with torch references.

    with torch.device("cuda"):
        case = WORKLOADS[0].build(ragged=True, small=False)
    case.check()
    case.run()

Aligned sizes are multiples of 16. Ragged ones are a mix, fixed before anything was measured, of
multiples of 8, 4 and 2, and odd numbers. Full sizes fill an H100. Small ones suit a CPU, and keep
the block sizes. The kernels are also valid in Triton 3.2.
"""

from workloads import activations, attention, indexing, losses, matmuls, norms, reductions, tokens
from workloads.case import Case, Workload

__all__ = ["WORKLOADS", "Case", "Workload"]

WORKLOADS: list[Workload] = [
    workload
    for topic in (norms, activations, tokens, losses, matmuls, attention, reductions, indexing)
    for workload in topic.WORKLOADS
]
