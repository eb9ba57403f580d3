"""Plain pointer kernels of our own, in several configurations, beside the vendor's libraries."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from libraries.case import Builder

# A configuration is its block sizes, then warps, then stages.
MATMUL = (128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (128, 128, 64, 4, 4), (128, 128, 64, 8, 3)
FEW_ROWS = (16, 32, 256, 4, 4), (16, 64, 128, 4, 4), (64, 32, 128, 4, 5)
ATTENTION = (128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3), (64, 128, 4, 3)
#: The tokens that a program owns, and those of a step of its loop.
BACKWARD = (128, 64, 8, 3), (128, 32, 8, 3), (64, 64, 4, 2), (64, 32, 4, 3)
#: Only warps: a program holds a whole row.
ROW = (4,), (8,), (16,), (32,)
NARROW_ROW = (2,), (4,), (8,), (16,)


@dataclass(frozen=True)
class Row:
    vendor_name: str
    vendor: Builder
    configurations: dict[str, Builder]


def _row(vendor: str, function: str, configs: Sequence[tuple[int, ...]], *problem: object) -> Row:
    def builder(config: tuple[int, ...] | None) -> Builder:
        return Builder(f"versus_vendor.cases.{function}", (config, *problem))

    return Row(vendor, builder(None), {"/".join(map(str, c)): builder(c) for c in configs})


def _matmul(m: int, n: int, k: int, layout: str) -> tuple[str, Row]:
    configs = MATMUL + FEW_ROWS * (m <= 16)
    row = _row("cuBLAS", "matmul", configs, m, n, k, layout == "N x K")
    return f"matmul, {m} x {n} x {k}, B as {layout}", row


def _attention(head: int, causal: bool, length: int, backward: bool = False) -> tuple[str, Row]:
    name = f"{'causal ' * causal}attention{' backward' * backward}, 2 x 16 x {length} x {head}"
    function, configs = ("attention_backward", BACKWARD) if backward else ("attention", ATTENTION)
    return name, _row("cuDNN", function, configs, length, head, causal)


ROWS: dict[str, Row] = dict(
    [
        ("RMSNorm, 16384 x 4093", _row("copy", "rms_norm", NARROW_ROW, 16384, 4093)),
        ("softmax, 16384 x 4001", _row("copy", "softmax", NARROW_ROW, 16384, 4001)),
        ("softmax, 1024 x 50257", _row("copy", "softmax", ROW, 1024, 50257)),
        _matmul(4096, 4096, 4096, "N x K"),
        _matmul(8192, 8192, 1024, "N x K"),
        _matmul(4001, 4608, 3584, "N x K"),
        _matmul(16, 3584, 18944, "N x K"),
        _matmul(2048, 50257, 768, "K x N"),
        _matmul(4096, 50257, 1600, "N x K"),
        *itertools.starmap(_attention, itertools.product((64, 128), (False, True), (4096, 4001))),
        *(
            _attention(head, causal, 4096, backward=True)
            for head, causal in itertools.product((64, 128), (False, True))
        ),
        _attention(128, True, 4001, backward=True),
    ]
)

#: An entry for each configuration of each row, and one for the row's vendor.
CASES: dict[str, Builder] = {
    f"{name} [{label}]": builder
    for name, row in ROWS.items()
    for label, builder in {row.vendor_name: row.vendor, **row.configurations}.items()
}
