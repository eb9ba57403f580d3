"""What a workload is, how its sizes are chosen, and how its results are checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import triton

from common import Work

_TOLERANCES = {torch.bfloat16: 2e-2, torch.float16: 3e-3, torch.float32: 1e-4}
_INTEGER_POISON = -128


@dataclass(frozen=True)
class Case:
    label: str
    #: Only launches, so that it can be timed.
    run: Work
    outputs: Sequence[torch.Tensor]
    #: What torch says that `outputs` should hold after one run.
    reference: Callable[[], Sequence[torch.Tensor]]
    #: For a kernel that updates its outputs: what they hold before it runs.
    initial: Sequence[torch.Tensor] = ()

    def check(self) -> None:
        for index, output in enumerate(self.outputs):
            if self.initial:
                output.copy_(self.initial[index])
            else:
                output.fill_(torch.nan if output.is_floating_point() else _INTEGER_POISON)
        self.run()
        with torch.device(self.outputs[0].device):
            references = self.reference()
        for index, (output, expected) in enumerate(zip(self.outputs, references, strict=True)):
            compare(output, expected.detach(), f"{self.label}: output {index}")


def compare(output: torch.Tensor, expected: torch.Tensor, subject: str) -> None:
    if output.shape != expected.shape:
        raise AssertionError(f"{subject} has shape {output.shape}, not {expected.shape}")
    # Cancellation leaves errors in proportion to the row, however small the element is.
    size = expected.abs() + expected.abs().float().mean(-1, keepdim=True)
    wrong = ~(
        (output.to(expected.dtype) - expected).abs() <= _TOLERANCES.get(output.dtype, 0) * size
    )
    if wrong.any():
        first = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{subject} is wrong in {wrong.sum()} of {wrong.numel()} elements; "
            f"at {first} it is {output[first].item()}, not {expected[first].item()}"
        )


@dataclass(frozen=True)
class Sizes:
    ragged: bool
    small: bool

    def __call__(self, aligned: int, ragged: int, small: int | None = None) -> int:
        """One of two sizes, cut down to about `small` for a small problem.

        The remainder by 16 stays, so that Triton specialises the kernel in the same way.
        """
        size = ragged if self.ragged else aligned
        return small + size % 16 if self.small and small else size


@dataclass(frozen=True)
class Workload:
    name: str
    is_llm: bool
    make: Callable[[Sizes], Case]

    def build(self, ragged: bool, small: bool) -> Case:
        """Allocates on torch's default device, with the same data every time."""
        torch.manual_seed(0)
        return self.make(Sizes(ragged, small))


def randn(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype)


def launch(
    kernel: triton.JITFunction, grid: tuple[int, ...], *arguments: object, **options: object
) -> Work:
    return lambda: kernel[grid](*arguments, **options)


def describe(*sizes: int) -> str:
    return " x ".join(map(str, sizes))


def gradients(
    function: Callable[..., torch.Tensor], inputs: Sequence[torch.Tensor], upstream: torch.Tensor
) -> Sequence[torch.Tensor]:
    """In float64, by autograd."""
    leaves = [tensor.double().requires_grad_() for tensor in inputs]
    with torch.enable_grad():
        return torch.autograd.grad(function(*leaves), leaves, upstream.double())
