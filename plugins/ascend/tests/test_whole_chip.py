"""How the cores of a block share a kernel. Numbers come from the simulation, and copies and flags
from following the vendor compiler's HIVM.
"""

from collections import defaultdict

import pytest
import torch
import triton
import triton.language as tl

import hivm
from flagtree.conformance import loop_generator, seeded
from flagtree.conformance.exclusions import get_missing_dtypes
from flagtree.conformance.tensors import poisoned
from flagtree.conformance.test_generated_loops import to_tensor
from programs import load_example

pytestmark = pytest.mark.usefixtures("npu")
VECTOR_CORES = "vector 0", "vector 1"


def run_and_walk(launch, programs=3, may_alias=False):
    recorded = hivm.record(launch)
    cores = recorded.walk_ours(launch().asm["hivm"], programs, may_alias)
    assert not hivm.find_faults(cores)
    return cores


def count_bytes(events, tensor, is_write):
    memory = range(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes)
    return sum(
        event.place.count_bytes()
        for event in events
        if isinstance(event, hivm.Copy)
        and event.is_write == is_write
        and event.place.address in memory
    )


def has_double_buffering(events):
    buffers = defaultdict(set)
    for event in events:
        if isinstance(event, hivm.Copy):
            buffers[event.operation].add(event.buffer)
    return max(map(len, buffers.values())) == 2


@triton.jit
def linear(x_ptr, w_ptr, bias_ptr, out_ptr, depth, EPILOGUE: tl.constexpr):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 128)[None, :]
    total = tl.zeros((64, 128), tl.float32)
    for start in range(0, depth, 32):
        lanes = start + tl.arange(0, 32)
        x = tl.load(x_ptr + rows * depth + lanes[None, :])
        total = tl.dot(x, tl.load(w_ptr + lanes[:, None] * 128 + columns), total)
    if EPILOGUE:
        total = tl.sigmoid(total + tl.load(bias_ptr + columns))
    tl.store(out_ptr + rows * 128 + columns, total)


def make_operands(depth):
    return torch.randn(192, depth).half() / 8, torch.randn(depth, 128).half(), torch.randn(128)


@pytest.mark.parametrize("divides", [True, False])
def test_each_vector_core_does_half_of_an_epilogue(divides):
    # With 40 iterations, a cube core that never waited would overflow a flag.
    (x, w, bias), out = make_operands(40 * 32), poisoned(192, 128)
    cores = run_and_walk(
        lambda: linear[(3,)](x, w, bias, out, 40 * 32, True, enable_auto_bind_sub_block=divides)
    )
    torch.testing.assert_close(out, (x.float() @ w.float() + bias).sigmoid())
    shares = [count_bytes(cores[core], out, True) / out.nbytes for core in VECTOR_CORES]
    assert shares == ([0.5, 0.5] if divides else [1, 0])
    assert has_double_buffering(cores["cube"])


@pytest.mark.parametrize("depth", [0, 64])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_the_cube_core_stores_a_plain_result(depth, dtype):
    (x, w, bias), out = make_operands(64), poisoned(192, 128, dtype=dtype)
    kernel = linear[(3,)](x, w, bias, out, depth, False)
    expected = x[:, :depth].float() @ w[:depth].float()
    torch.testing.assert_close(out, expected.to(dtype))
    if depth:
        launch = hivm.record(lambda: linear[(3,)](x, w, bias, out, depth, False))
        cores = launch.walk_ours(kernel.asm["hivm"], programs=3)
        assert not hivm.find_faults(cores)
        assert count_bytes(cores["cube"], out, True) == out.nbytes
        assert not any(isinstance(each, hivm.Copy) for core in VECTOR_CORES for each in cores[core])


def test_a_result_that_overwrites_an_operand():
    x, w, bias = make_operands(128)
    expected = (x.float() @ w.float()).half()
    run_and_walk(lambda: linear[(3,)](x, w, bias, x, 128, False), may_alias=True)
    torch.testing.assert_close(x, expected)


@pytest.mark.parametrize("keys", [32, 64])
def test_attention_is_halved_and_reads_its_queries_once(keys):
    q, k, v = (torch.randn(1, 1, 256, 64).half() for _ in range(3))
    out, kernel = torch.full_like(q, torch.nan), load_example("flash_attention")["attention_kernel"]
    cores = run_and_walk(
        lambda: kernel[(2, 1)](q, k, v, out, 256, 1.442695 / 8, False, 64, 128, keys), programs=2
    )
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float())
    torch.testing.assert_close(out.float(), expected, rtol=2e-3, atol=2e-3)
    assert [count_bytes(cores[core], out, True) for core in VECTOR_CORES] == [out.nbytes // 2] * 2
    assert count_bytes(cores["cube"], q, False) == q.nbytes
    assert has_double_buffering(cores["cube"])


def test_a_norm_has_a_block_for_each_vector_core():
    x, weight, bias, y = (
        torch.randn(6, 1024),
        torch.randn(1024),
        torch.randn(1024),
        poisoned(6, 1024),
    )
    kernel, statistics = load_example("layer_norm")["forward_kernel"], poisoned(2, 6)
    cores = run_and_walk(lambda: kernel[(6,)](x, weight, bias, y, *statistics, 1024, 1e-5, 1024))
    torch.testing.assert_close(y, torch.nn.functional.layer_norm(x, (1024,), weight, bias))
    assert list(cores) == ["vector 0"] and has_double_buffering(cores["vector 0"])


def test_a_core_loads_what_the_other_has_stored():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        rows, columns = tl.arange(0, 32)[:, None] * 32, tl.arange(0, 32)[None, :]
        x = tl.load(x_ptr + rows + columns)
        square = tl.dot(x, x)
        tl.store(out_ptr + rows + columns, square + 1)
        turned = tl.load(out_ptr + tl.arange(0, 32)[None, :] * 32 + tl.arange(0, 32)[:, None])
        tl.store(out_ptr + rows + columns, square - turned)

    x, out = torch.randint(-4, 5, (32, 32)).half(), poisoned(32, 32)
    run_and_walk(lambda: kernel[(1,)](x, out))
    square = x.float() @ x.float()
    assert torch.equal(out, square - (square + 1).T)


@pytest.mark.parametrize("axis", [0, 1])
def test_reductions_gathered_rows_and_a_large_carried_tile(axis):
    @triton.jit
    def kernel(x_ptr, order_ptr, out_ptr, sums_ptr, AXIS: tl.constexpr):
        lanes = tl.arange(0, 128)
        places = tl.load(order_ptr + lanes)[:, None] * 128 + lanes[None, :]
        total = tl.load(x_ptr + places).to(tl.float32)
        for _ in range(2):
            w = tl.load(x_ptr + lanes[:, None] * 128 + lanes[None, :])
            total = tl.clamp(tl.dot(total.to(tl.float16), w), -3, 3) + total
        tl.store(out_ptr + places, total)
        tl.store(sums_ptr + lanes, tl.sum(total, AXIS))

    x, order = torch.randint(-1, 2, (128, 128)).half(), torch.randperm(128).int()
    kernel[(1,)](x, order, out := poisoned(128, 128), sums := poisoned(128), axis)
    total = x[order].float()
    for _ in range(2):
        total = (total @ x.float()).clamp(-3, 3) + total
    assert torch.equal(out[order], total) and torch.equal(sums, total.sum(axis))


@pytest.mark.parametrize("seed", seeded.get_seeds("0:3")[:3])
def test_the_flags_of_a_generated_loop(seed, tmp_path):
    generated = loop_generator.generate(seed, get_missing_dtypes())
    kernel = seeded.define_kernel(generated.source, tmp_path)
    tensors = [to_tensor(*buffer) for buffer in generated.buffers]
    arguments = generated.bind(lambda index, offset: tensors[index][offset:])
    launch = hivm.record(lambda: kernel[generated.grid](*arguments, **generated.options))
    compiled = triton.compile(launch.source, options=launch.options)
    try:
        cores = launch.walk_ours(compiled.asm["hivm"], programs=2, may_alias=True)
    except hivm.DependsOnData as unknown:
        pytest.skip(f"{unknown} depends on a tile")
    assert not hivm.find_faults(cores)


def test_the_walk_finds_faults():
    place = hivm.View("gm", 4, 1024, (8,), (1,))
    write, read = hivm.Copy(place, True, None, None), hivm.Copy(place, False, None, None)
    signal, wait = hivm.Flag(0, False), hivm.Flag(0, True)

    def find(cube, vector):
        return hivm.find_faults({"cube": cube, "vector 0": vector, "vector 1": vector})

    assert not find([write, signal], [wait, read])
    assert "cube writes what vector 1 uses, in no fixed order" in find(
        [signal, write], [wait, read]
    )
    assert "vector 0 waits forever" in find([], [wait])
    assert "cube leaves flag 0 set" in find([signal], [])
    assert not find([signal] * 15, [wait] * 15) and find([signal] * 16, [wait] * 16)
