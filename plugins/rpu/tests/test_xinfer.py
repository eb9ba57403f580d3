"""The model against kernels that we did not write: xinfer's, unmodified."""

import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy import float16 as f16
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy.testing import assert_allclose, assert_array_equal

from host_model import MODEL, Ddr, launch, poisoned

CHECKOUT = os.environ.get("FLAGTREE_XINFER")
pytestmark = pytest.mark.skipif(
    not CHECKOUT, reason="set FLAGTREE_XINFER to a checkout of X-Square-Robot/xinfer"
)

FOLDERS = {
    "bcast_rows_f16": "elementwise",
    "binary_add_f16": "elementwise",
    "bmm_fp16_spm": "gemm/batched",
    "causal_depthwise_conv1d_step_f16": "conv",
    "causal_sdpa_d256_f16": "attention",
    "fill_f16": "elementwise",
    "flash_attention_varlen_f16": "attention",
    "gather_embedding_f16": "gemm",
    "gelu_f16": "activation",
    "qkv_qgate_n1024k2048": "gemm",
    "rmsnorm_f16": "normalization",
    "transpose_nbc_c1_f16": "layout",
    "unary_f16": "elementwise",
    "vcache_insert_f16": "attention",
}


def source(name):
    return Path(CHECKOUT, "xinfer/ops/backends/rpu/src", FOLDERS[name], f"{name}.rc")


def run(name, *arguments, grid=(1,)):
    launch(source(name), name, *arguments, grid=grid)


@pytest.fixture
def normal():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape).astype(f16)


def wide(array):
    return array.astype(np.float64)


def tiles(matrix, transposed=False):
    """xinfer's DDR layout: [row / 16][column / 16][core][16][16], poisoned but for core 0."""
    rows, columns = matrix.shape
    padded = poisoned(math.ceil(rows / 16) * 16, columns)
    padded[:rows] = matrix
    blocks = padded.reshape(-1, 16, columns // 16, 16)
    result = poisoned(len(blocks), columns // 16, 8, 16, 16)
    result[:, :, 0] = blocks.transpose((0, 2, 3, 1) if transposed else (0, 2, 1, 3))
    return result


def attention(q, k, v, visible=True):
    scores = np.where(visible, wide(q) @ wide(k).T / math.sqrt(q.shape[1]), -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True) @ wide(v)


def test_these_kernels_use_all_of_the_model():
    def code(paths):
        return re.sub(r"//.*", "", "".join(path.read_text() for path in paths))

    declared = code([MODEL / "include/rpu_model/Intrinsics.h"])
    names = set(re.findall(r"^(?:void|int|unsigned short) (\w+)\(", declared, re.M))
    for enum, members in re.findall(r"enum class (\w+) {(.*?)}", declared, re.S):
        names |= {f"{enum}::{member}" for member in re.findall(r"\w+", members)}
    types = code([MODEL / "include/rpu_model/Operands.h"])
    names |= set(
        re.findall(
            r"^(?:struct|using) (\w+v16|DDR\w+|Frag\w+|Loop\w+(?:Info|LPAttr))\b", types, re.M
        )
    )
    names |= {"threadId", "blockIdx.x", "blockIdx.y", "blockIdx.z", "coreId_u", "__AGran::a_g1B"}

    paths = [source(name) for name in FOLDERS]
    used = code([*paths, source("qkv_qgate_n1024k2048").with_name("streamed_qkv.h")])
    assert {"vmatRepeat", "__ValuOpc::exp", "i32v16", "LoopClrLPAttr"} <= names
    assert [name for name in sorted(names) if not re.search(rf"\b{name}\b", used)] == []


@pytest.mark.parametrize("n", [1, 256, 1001, 16384 + 512, 2 * 16384 + 77])
def test_add(normal, n):
    x, y, out = normal(n), normal(n), poisoned(n + 32)
    run("binary_add_f16", out, x, y, u32(n), grid=[n // 16384 + 1])
    assert_array_equal(out, np.append(x + y, poisoned(32)))


@pytest.mark.parametrize("n", [1024, 1100])
@pytest.mark.parametrize("value", [-0.0, 6e-8, -1.7])
def test_fill(n, value):
    out = poisoned(n + 32)
    run("fill_f16", out, u32(n), f16(value), u16(2), grid=[3])
    assert out.tobytes() == np.append(np.full(n, value, f16), poisoned(32)).tobytes()


@pytest.mark.parametrize("op", range(4), ids=["sigmoid", "exp", "silu", "softplus"])
def test_unary(normal, op):
    # The first block takes the kernel's Repeat path, and the second its masked one.
    x, out = 2 * normal(5001), poisoned(5001)
    run("unary_f16", out, x, u32(x.size), u16(op), grid=[2])
    x = wide(x)
    expected = [1 / (1 + np.exp(-x)), np.exp(x), x / (1 + np.exp(-x)), np.logaddexp(x, 0)][op]
    assert_allclose(out, expected, rtol=1e-3, atol=6e-4 if op == 3 else 1e-6)


@pytest.mark.parametrize("approximate", [0, 1])
def test_gelu(normal, approximate):
    x, out = 4 * normal(4096 + 48), poisoned(4096 + 48)
    run("gelu_f16", out, x, u32(x.size), u16(approximate), grid=[2])
    x = wide(x)
    if approximate:
        odd = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    else:
        odd = np.vectorize(math.erf)(x / math.sqrt(2))
    assert_allclose(out, x * (1 + odd) / 2, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("columns", [2, 80])
@pytest.mark.parametrize("mode", range(3), ids=["column", "row", "group"])
@pytest.mark.parametrize("op", range(3), ids=["add", "sub", "mul"])
@pytest.mark.parametrize("x_first", [0, 1])
def test_broadcast(normal, columns, mode, op, x_first):
    rows, group = 21, 7
    x, out = normal(rows, columns), poisoned(rows, columns)
    a = normal(*[(rows, 1), (1, columns), (rows // group, columns)][mode])
    control = u16(op | mode << 2 | x_first << 4)
    run("bcast_rows_f16", out, x, a, u16(rows), u16(columns), u16(group), control, grid=[2])
    a = a.repeat(group, 0) if mode == 2 else a
    operation = [np.add, np.subtract, np.multiply][op]
    assert_array_equal(out, operation(x, a) if x_first else operation(a, x))


def test_transpose(normal):
    x, out = normal(64, 2), poisoned(2, 64)
    run("transpose_nbc_c1_f16", out, x, grid=[8])
    assert_array_equal(out, x.T)


@pytest.mark.parametrize("columns", [16, 208, 2048])
def test_rmsnorm(normal, columns):
    x, weight, out = normal(37, columns), normal(columns), poisoned(37, columns)
    # The mean squares of these rows leave fp16, and the kernel rescales them.
    x[3] *= 1000
    x[20] /= 1000
    low, high = np.array([1 / columns], np.float32).view(u16)
    run("rmsnorm_f16", out, x, weight, u16(37), u16(columns), low, high, f16(1e-6), grid=[3])
    x = wide(x)
    expected = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * weight
    assert_allclose(out, expected, rtol=3e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("m", "n", "k", "mode"), [(64, 128, 128, 0), (128, 64, 128, 1), (128, 128, 64, 3)]
)
def test_batched_matmul(normal, m, n, k, mode):
    a, b, out = normal(2, m, k), normal(2, k, n), poisoned(2, m, n)
    stored_a = a.transpose(0, 2, 1) if mode == 3 else a
    stored_b = b.transpose(0, 2, 1) if mode == 1 else b
    run("bmm_fp16_spm", stored_a, stored_b, out, *map(u16, (m, n, k, 2, mode)), grid=[1, 1, 2])
    assert_allclose(out, wide(a) @ wide(b), rtol=5e-4, atol=1e-4)


def test_matmul_with_fp32_partial_sums(normal):
    a, weight = normal(64, 2048), normal(1024, 2048)
    outs = [poisoned(64, 256) for _ in range(4)]
    run("qkv_qgate_n1024k2048", a, Ddr(tiles(weight)), *outs, u16(64), grid=[22])
    # One rounding to fp16: partial sums in fp16 would be far outside this.
    assert_allclose(np.hstack(outs), wide(a) @ wide(weight).T, rtol=5e-4, atol=1e-3)


def test_gather(normal):
    table, out = normal(50, 2048), poisoned(48, 2048)
    ids = np.random.default_rng(1).integers(0, 50, 43, np.int32)
    ids[5] = 65536 + 7
    run("gather_embedding_f16", Ddr(ids), Ddr(table), out, u32(50), u16(43), u16(48), grid=[2])
    expected = np.zeros_like(out)
    expected[:43] = np.where(ids[:, None] < 50, table[ids % 50], 0)
    assert_array_equal(out, expected)


def test_convolution_step(normal):
    state, x, weights = (
        np.vstack([normal(3, 256), poisoned(1, 256)]),
        normal(256),
        normal(8, 4, 256),
    )
    window = np.vstack([state[:3], x])
    run("causal_depthwise_conv1d_step_f16", state, x, Ddr(weights))
    products = window * weights[0]
    assert_array_equal(state[:3], window[1:])
    assert_array_equal(state[3], products[0] + products[1] + products[2] + products[3])


def test_value_cache_insert(normal):
    values, new = normal(64, 128), normal(40, 128)
    values[5:] = np.nan
    cache = tiles(values, transposed=True)
    run("vcache_insert_f16", new, Ddr(cache), u16(40), u16(5), grid=[3])
    values[5:45] = new
    assert_array_equal(cache, tiles(values, transposed=True))


def test_flash_attention(normal):
    lengths = [70, 16, 37]
    images = [[normal(length, 128) for _ in "qkv"] for length in lengths]
    caches = [Ddr(c) for _, k, v in images for c in (tiles(k), tiles(v, transposed=True))]
    queries, out = np.vstack([q for q, _, _ in images]), poisoned(sum(lengths), 128)
    run("flash_attention_varlen_f16", out, queries, *caches, *map(u16, lengths), grid=[2, 2, 3])
    heads = [slice(0, 64), slice(64, 128)]
    expected = [[attention(*(x[:, head] for x in image)) for head in heads] for image in images]
    assert_allclose(out, np.block(expected), rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize(("rows", "length"), [(32, 32), (53, 75)])
def test_causal_attention(normal, rows, length):
    q, k, v, out = normal(rows, 256), normal(length, 256), normal(length, 256), poisoned(rows, 256)
    caches = Ddr(tiles(k)), Ddr(tiles(v, transposed=True))
    run("causal_sdpa_d256_f16", out, q, *caches, u16(rows), u16(length), grid=[2])
    visible = np.tri(rows, length, length - rows, bool)
    assert_allclose(out, attention(q, k, v, visible), rtol=2e-3, atol=2e-3)
