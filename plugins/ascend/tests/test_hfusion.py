"""The vendor compiler's own output, executed on the host, against NumPy."""

import runpy

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import flagtree
import hfusion_host
from flagtree.conformance.generator import generate
from flagtree.conformance.tensors import poisoned
from flagtree.conformance.test_arithmetic import operators
from flagtree.conformance.test_reductions import almost_a_sum
from programs import load_example

RANDOM = np.random.default_rng(0)


@pytest.fixture
def launch(npu, tmp_path):
    if flagtree.device().torch.type != "cpu":
        pytest.skip("needs tensors on the host: set FLAGTREE_SIMULATE=1")

    def run(kernel, grid, *arguments, **options):
        # The host runs one vector core.
        compiled = kernel.warmup(*arguments, grid=grid, enable_auto_bind_sub_block=False, **options)
        types = list(compiled.src.signature.values())
        passed = [
            value for value, kind in zip(arguments, types, strict=False) if kind != "constexpr"
        ]
        hfusion_host.build(compiled, tmp_path)(grid, *passed)

    return run


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@triton.jit
def normalize(x_ptr, out_ptr, size, KIND: tl.constexpr, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    offsets, inside = tl.program_id(0) * size + lanes, lanes < size
    x = tl.load(x_ptr + offsets, inside, other=-float("inf") if KIND == "softmax" else 0.0)
    if KIND == "softmax":
        weights = tl.exp(x - tl.max(x))
        y = weights / tl.sum(weights)
    elif KIND == "rms":
        y = x * tl.rsqrt(tl.sum(x * x) / size)
    elif KIND == "swish":
        y = x * tl.sigmoid(x)
    elif KIND == "cumsum":
        y = tl.cumsum(x) / size
    else:
        y = (lanes == tl.argmax(x, 0)).to(tl.float32)
    tl.store(out_ptr + offsets, y, inside)


REFERENCES = {
    "softmax": softmax,
    "rms": lambda x: x / np.sqrt((x * x).mean(1, keepdims=True)),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "cumsum": lambda x: x.cumsum(1) / x.shape[1],
    "argmax": lambda x: x == x.max(1, keepdims=True),
}


@pytest.mark.parametrize("kind", REFERENCES)
def test_rows_larger_than_the_unified_buffer(launch, kind):
    # On the host, the vendor's gather takes quadratic time.
    rows, size, block = (1, 9001, 16384) if kind == "cumsum" else (3, 50001, 65536)
    x = normal(rows, size)
    launch(normalize, (rows,), torch.tensor(x), out := poisoned(rows, size), size, kind, block)
    np.testing.assert_allclose(out, REFERENCES[kind](x.astype(np.float64)), rtol=1e-3, atol=1e-6)


def test_matmul_with_wrapped_edges(launch):
    a, b, out = normal(201, 99), normal(99, 133), poisoned(201, 133)
    kernel, strides = load_example("matmul")["matmul_kernel"].fn, (99, 1, 133, 1, 133, 1)
    launch(kernel, (6,), torch.tensor(a), torch.tensor(b), out, 201, 133, 99, *strides, 128, 64, 32)
    np.testing.assert_allclose(out, a.astype(np.float64) @ b, atol=1e-4)


def test_attention(launch):
    q, k, v = normal(3, 100, 64)
    tensors = [torch.tensor(each) for each in (q, k, v)]
    kernel, scale = load_example("flash_attention")["attention_kernel"], float(np.log2(np.e) / 8)
    launch(kernel, (2, 1), *tensors, out := poisoned(100, 64), 100, scale, False, 64, 64, 32)
    np.testing.assert_allclose(out, softmax(q.astype(np.float64) @ k.T / 8) @ v, atol=1e-5)


def test_a_gather_and_a_custom_combiner(launch):
    @triton.jit
    def kernel(x_ptr, index_ptr, out_ptr):
        index = tl.load(index_ptr + tl.arange(0, 64))
        tl.store(out_ptr, tl.reduce(tl.load(x_ptr + index, index >= 0), 0, almost_a_sum))

    x, index = 2 * RANDOM.integers(-9, 9, 50, np.int32), RANDOM.integers(-9, 50, 64)
    launch(
        kernel, (1,), torch.tensor(x), torch.tensor(index), out := poisoned(1, dtype=torch.int32)
    )
    assert out.item() == np.prod(x[index[index >= 0]] + 1, dtype=np.int32) - 1


def test_gathered_rows_are_scanned_and_scattered(launch):
    @triton.jit
    def kernel(x_ptr, ids_ptr, out_ptr, width):
        lanes = tl.arange(0, 32)[None, :]
        rows = tl.load(ids_ptr + tl.arange(0, 16))[:, None] * width
        x = tl.load(x_ptr + rows + lanes, lanes < width, 1)
        tl.store(out_ptr + rows + lanes, tl.cumsum(tl.cumsum(x, 1, True), 0), lanes < width)

    x, ids, out = normal(16, 27), RANDOM.permutation(16), poisoned(16, 27)
    launch(kernel, (1,), torch.tensor(x), torch.tensor(ids), out, 27)
    expected = (x[ids, ::-1].cumsum(1)[:, ::-1] + 5).cumsum(0)
    np.testing.assert_allclose(out[ids], expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", "uint32", "uint64"])
def test_integer_operators(launch, dtype):
    x, y = RANDOM.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, (2, 128), dtype)
    y[:64] = y[:64] % 13 + 1
    y[y == 0] = 3
    rest = np.fmod(x, y)
    expected = [x + y, x - y, x * y, np.minimum(x, y), np.maximum(x, y), x < y, x == y, x != y]
    expected += [(x - rest) // y, rest, x & y, x | y, x ^ y, x << (y & 7), x >> (y & 7)]
    out = poisoned(len(expected), 128, dtype=getattr(torch, dtype))
    launch(operators, (1,), torch.tensor(x), torch.tensor(y), out, 128)
    np.testing.assert_array_equal(out.numpy(), np.stack(expected))


# The programs of an odd seed wait for each other, which one thread cannot do.
@pytest.mark.parametrize("seed", range(0, 8, 2))
def test_generated_kernel(launch, seed, tmp_path):
    generated = generate(seed, ["float64"])
    path = tmp_path / "generated.py"
    path.write_text(
        f"import triton\nimport triton.language as tl\n@triton.jit\n{generated.source}\n"
    )
    buffers = [torch.tensor(buffer) for buffer in generated.buffers]
    pointers = [buffers[index][offset:] for index, offset in generated.pointers]
    kernel = runpy.run_path(str(path))["kernel"]
    launch(kernel, (generated.programs,), *pointers, *generated.scalars)
    for found, expected in zip(buffers, generated.run_reference(), strict=True):
        np.testing.assert_array_equal(found.numpy(), expected)
