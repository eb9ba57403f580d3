"""torch.compile on the CPU: its Triton backend on our plugin, beside its C++ backend.

Five small models, in fp32. Each side compiles with empty caches, and its outputs are checked
against eager mode. Both leave matrix products to the same library.
"""

import argparse
import functools
import os
import re
import statistics
import tempfile
import timeit
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import flagtree
from common import print_table, time_in_turns
from cpu import keep_freed_memory


class Llama(nn.Module):
    def __init__(self, width: int = 256, heads: int = 4) -> None:
        super().__init__()
        self.heads, self.norms = heads, nn.ModuleList(nn.RMSNorm(width) for _ in range(2))
        self.qkv, self.up = nn.Linear(width, 3 * width), nn.Linear(width, 6 * width)
        self.down = nn.Linear(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            self.qkv(self.norms[0](x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        angles = torch.arange(x.shape[1])[:, None] * 1e4 ** -torch.linspace(0, 1, q.shape[-1] // 2)
        cos, sin = angles.cos(), angles.sin()
        q, k = (
            torch.cat([a * cos - b * sin, b * cos + a * sin], -1)
            for a, b in (q.chunk(2, -1), k.chunk(2, -1))
        )
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        gate, value = self.up(self.norms[1](x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * value)


def _make_encoder() -> nn.Module:
    # In training mode, torch does not take its fused layer.
    return nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True)


def _make_convolutions() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]

    return nn.Sequential(*block(3, 32), *block(32, 64), nn.AdaptiveAvgPool2d(1)).eval()


def _make_mixer() -> nn.Module:
    layers = nn.LayerNorm(128), nn.Linear(128, 512), nn.GELU("tanh"), nn.Linear(512, 128)
    return nn.Sequential(*layers, nn.LayerNorm(128))


def _make_classifier() -> nn.Module:
    return nn.Sequential(
        nn.Embedding(5000, 64), nn.LayerNorm(64), nn.Linear(64, 5000), nn.LogSoftmax(-1)
    )


MODELS: dict[str, Callable[[], tuple[nn.Module, Tensor]]] = {
    "Llama layer": lambda: (Llama(), torch.randn(4, 256, 256)),
    "BERT layer": lambda: (_make_encoder(), torch.randn(8, 128, 256)),
    "convolutions": lambda: (_make_convolutions(), torch.randn(16, 3, 64, 64)),
    "MLP with norms": lambda: (_make_mixer(), torch.randn(16, 196, 128)),
    "embedding and log-softmax": lambda: (_make_classifier(), torch.randint(5000, (8, 128))),
}


def _compile(model: nn.Module, x: Tensor, backend: str) -> tuple[Callable[[], Tensor], float]:
    options = {"cpu_backend": backend, "compile_threads": 1}
    work = functools.partial(torch.compile(model, dynamic=False, options=options), x)
    seconds = timeit.timeit(work, number=1)
    torch.testing.assert_close(work(), model(x), atol=1e-3, rtol=1e-3)
    return work, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the models' names")
    names = filter(re.compile(parser.parse_args().only).search, MODELS)
    keep_freed_memory()
    flagtree.use("cpu")
    # The first compilation of each side pays for imports, and for precompiled headers.
    for backend in "triton", "cpp":
        _compile(nn.ReLU(), torch.randn(100), backend)
    figures = {}
    for name in names:
        torch.compiler.reset()
        model, x = MODELS[name]()
        (ours, our_start), (theirs, their_start) = (
            _compile(model, x, each) for each in ("triton", "cpp")
        )
        mine, other = time_in_turns([ours, theirs], rounds=21, calls=2)
        figures[name] = other / mine, their_start / our_start
    columns = list(zip(*figures.values(), strict=True))
    figures["median"] = tuple(map(statistics.median, columns))
    figures["geometric mean"] = tuple(map(statistics.geometric_mean, columns))
    rows = [[name, *(f"{each:.2f}x" for each in row)] for name, row in figures.items()]
    print_table(["Against the C++ backend", "speed", "speed of compiling"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", folder)
        os.environ.setdefault("TRITON_CACHE_DIR", folder)
        main()
