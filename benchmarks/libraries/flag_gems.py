"""FlagGems' operators, each with its own autotuner."""

import os
import tempfile
from importlib import import_module

import torch.nn.functional as F

from libraries import references
from libraries.case import Case, Shrink
from libraries.references import widen
from workloads.case import randn

# It keeps its choices in a database, from which one side would take the other's.
_folder = tempfile.TemporaryDirectory(prefix="flag-gems-")
os.environ["FLAGGEMS_CACHE_DIR"] = _folder.name
os.environ.pop("FLAGGEMS_DB_URL", None)
os.environ.setdefault("GEMS_VENDOR", "nvidia")
gems = import_module("flag_gems")


def addmm(size: Shrink, *shape: int) -> Case:
    m, n, k = map(size, shape)
    bias, x, weight = randn(n), randn(m, k), (randn(n, k) / k**0.5).T
    return Case(lambda: gems.addmm(bias, x, weight), lambda: x.float() @ weight.float() + bias)


def bmm(size: Shrink, batch: int, m: int, n: int, k: int) -> Case:
    a, b = randn(batch, size(m), k), randn(batch, k, size(n))
    return Case(lambda: gems.bmm(a, b), lambda: a.float() @ b.float())


def softmax(size: Shrink, rows: int, width: int) -> Case:
    x = randn(size(rows), width)
    return Case(lambda: gems.softmax(x, 1), lambda: x.float().softmax(1))


def layer_norm(size: Shrink, rows: int, width: int) -> Case:
    x, weight, bias = 1 + 3 * randn(size(rows), width), randn(width), randn(width)
    return Case(
        lambda: gems.layer_norm(x, [width], weight, bias)[0],
        lambda: F.layer_norm(x.float(), [width], *widen(weight, bias)),
    )


def attention(size: Shrink, *shape: int) -> Case:
    qkv = [randn(*map(size, shape)) for _ in range(3)]
    return Case(
        lambda: gems.scaled_dot_product_attention(*qkv, is_causal=True),
        lambda: references.dense_attention(qkv),
    )
