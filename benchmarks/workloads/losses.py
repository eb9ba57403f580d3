"""Losses, which loop over a vocabulary that no tile holds."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from workloads.case import Case, Sizes, Workload, describe, gradients, launch, randn

IGNORED = -100
OPTIONS = {"BLOCK": 4096, "num_warps": 8}


def _logits_and_labels(size: Sizes) -> tuple[torch.Tensor, torch.Tensor]:
    rows, vocabulary = size(2048, 2001, 16), size(32000, 50257, 8192)
    labels = torch.randint(vocabulary, (rows,))
    labels[::7] = IGNORED
    return randn(rows, vocabulary), labels


@triton.jit
def cross_entropy_kernel(
    logits_ptr, labels_ptr, loss_ptr, lse_ptr, stride, vocabulary, ignored, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    logits_ptr += row * stride
    peak, total = -float("inf"), 0.0
    for start in range(0, vocabulary, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        logits = tl.load(logits_ptr + columns, mask=columns < vocabulary, other=-float("inf"))
        logits = logits.to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(logits, axis=0))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak), axis=0)
        peak = new_peak
    lse = peak + tl.log(total)
    label = tl.load(labels_ptr + row)
    loss = 0.0
    if label != ignored:
        loss = lse - tl.load(logits_ptr + label).to(tl.float32)
    tl.store(loss_ptr + row, loss)
    tl.store(lse_ptr + row, lse)


def cross_entropy(size: Sizes) -> Case:
    logits, labels = _logits_and_labels(size)
    rows, vocabulary = logits.shape
    loss, lse = torch.empty(rows), torch.empty(rows)
    run = launch(
        cross_entropy_kernel, (rows,), logits, labels, loss, lse, vocabulary, vocabulary, IGNORED,
        **OPTIONS,
    )  # fmt: skip

    def reference() -> list[torch.Tensor]:
        exact = logits.double()
        return [F.cross_entropy(exact, labels, reduction="none"), exact.logsumexp(1)]

    return Case(describe(rows, vocabulary), run, [loss, lse], reference)


@triton.jit
def cross_entropy_backward_kernel(
    logits_ptr, labels_ptr, lse_ptr, dloss_ptr, dlogits_ptr, stride, vocabulary, ignored,
    BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    label, lse = tl.load(labels_ptr + row), tl.load(lse_ptr + row)
    dloss = tl.where(label == ignored, 0.0, tl.load(dloss_ptr + row))
    for start in range(0, vocabulary, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        mask = columns < vocabulary
        logits = tl.load(logits_ptr + row * stride + columns, mask=mask, other=-float("inf"))
        chances = tl.exp(logits.to(tl.float32) - lse)
        dlogits = dloss * tl.where(columns == label, chances - 1, chances)
        tl.store(dlogits_ptr + row * stride + columns, dlogits, mask=mask)


def cross_entropy_backward(size: Sizes) -> Case:
    logits, labels = _logits_and_labels(size)
    rows, vocabulary = logits.shape
    lse, dloss, dlogits = logits.float().logsumexp(1), torch.randn(rows), torch.empty_like(logits)
    run = launch(
        cross_entropy_backward_kernel, (rows,), logits, labels, lse, dloss, dlogits,
        vocabulary, vocabulary, IGNORED, **OPTIONS,
    )  # fmt: skip

    def loss(logits: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(logits, labels, reduction="none")

    return Case(
        describe(rows, vocabulary), run, [dlogits], lambda: gradients(loss, [logits], dloss)
    )


@triton.jit
def kl_divergence_kernel(
    student_ptr, teacher_ptr, loss_ptr, stride, vocabulary, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, vocabulary, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        mask = columns < vocabulary
        student = tl.load(student_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        teacher = tl.load(teacher_ptr + row * stride + columns, mask=mask, other=0.0).to(tl.float32)
        total += tl.exp(teacher) * (teacher - student)
    tl.store(loss_ptr + row, tl.sum(total, axis=0))


def kl_divergence(size: Sizes) -> Case:
    # Llama's vocabulary, with two tokens added by fine-tuning.
    rows, vocabulary = size(2048, 2001, 16), size(32000, 32002, 8192)
    student, teacher = (randn(rows, vocabulary).log_softmax(1) for _ in range(2))
    loss = torch.empty(rows)
    run = launch(
        kl_divergence_kernel, (rows,), student, teacher, loss, vocabulary, vocabulary, **OPTIONS
    )

    def reference() -> list[torch.Tensor]:
        terms = F.kl_div(student.double(), teacher.double(), reduction="none", log_target=True)
        return [terms.sum(1)]

    return Case(describe(rows, vocabulary), run, [loss], reference)


WORKLOADS = [
    Workload("cross entropy", True, cross_entropy),
    Workload("cross entropy backward", True, cross_entropy_backward),
    Workload("KL divergence", True, kl_divergence),
]
