"""Tiles whose sizes are not powers of two. Their padding must never reach a result."""

import math
import random

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from triton.language.semantic import TritonSemantic

import flagtree
from flagtree.conformance.guard_pages import guarded
from flagtree.conformance.tensors import poisoned
from flagtree_ascend.language.semantic import ForkSemantic

pytestmark = pytest.mark.usefixtures("either_backend")


@triton.jit
def at(pointer, M: tl.constexpr, N: tl.constexpr):
    return pointer + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def read(pointer, M: tl.constexpr, N: tl.constexpr):
    """Fills the padding with what would spoil a result."""
    inside = (tl.arange(0, M) < M)[:, None] & (tl.arange(0, N) < N)[None, :]
    x = tl.load(at(pointer, M, N))
    return tl.where(inside, x, tl.full((), 99, x.dtype))


@pytest.mark.parametrize("size", [3, 192, 240, 10000])
def test_no_lane_past_the_tile_is_touched(size):
    @triton.jit
    def kernel(x_ptr, out_ptr, SIZE: tl.constexpr):
        lanes = tl.program_id(0) * SIZE + tl.arange(5, 5 + SIZE) - 5
        tl.store(out_ptr + lanes, tl.load(x_ptr + lanes) * lanes.numel)

    x, out = guarded(torch.randn(3 * size)), guarded(poisoned(3 * size))
    kernel[(3,)](x, out, size)
    torch.testing.assert_close(out, x * size)


@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
@pytest.mark.parametrize("shape, axis", [((3, 37), 1), ((5, 24), 0), ((6, 8), 1)])
def test_reductions(shape, axis, dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr, M: tl.constexpr, N: tl.constexpr, AXIS: tl.constexpr):
        x = read(x_ptr, M, N)
        results = tl.sum(x, AXIS), x.max(AXIS), tl.min(-x, AXIS), tl.argmax(x, AXIS)
        for i in tl.static_range(4):
            tl.store(out_ptr + i * 64 + tl.arange(0, results[i].shape[0]), results[i])
        tl.store(out_ptr + 256, tl.sum(x))
        tl.store(out_ptr + 257 + tl.zeros((1, 1), tl.int32), tl.max(x, keep_dims=True))

    x = -torch.randperm(math.prod(shape)).view(shape).to(dtype) - 1
    kernel[(1,)](x, out := poisoned(258, dtype=dtype), *shape, axis)
    expected = [x.sum(axis), x.amax(axis), (-x).amin(axis), x.argmax(axis)]
    assert out[:256].view(4, 64)[:, : shape[1 - axis]].tolist() == [e.tolist() for e in expected]
    assert out[256:].tolist() == [x.sum(), x.max()]


def test_the_maximum_of_nans_and_infinities():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x, rows = read(x_ptr, 3, 5), tl.arange(0, 3)
        tl.store(out_ptr + rows, tl.max(x, 1))
        tl.store(out_ptr + 3 + rows, tl.max(x, 1, propagate_nan=True))
        tl.store(out_ptr + 6 + rows, tl.argmax(x, 1) < 5)

    x = torch.tensor([[math.nan] * 5, [-math.inf] * 5, [1, math.nan, 3, 2, 0]])
    kernel[(1,)](x, out := torch.full((9,), 7.0))
    expected = [math.nan, -math.inf, 3, math.nan, -math.inf, math.nan, 1, 1, 1]
    torch.testing.assert_close(out, torch.tensor(expected), equal_nan=True)


@pytest.mark.parametrize("reverse", [False, True])
def test_scans(reverse):
    @triton.jit
    def kernel(x_ptr, out_ptr, REVERSE: tl.constexpr):
        x = read(x_ptr, 3, 11)
        tl.store(at(out_ptr, 3, 11), tl.cumsum(x, 1, REVERSE))
        _, y = tl.associative_scan((x, x + 1), 1, compose, REVERSE)
        tl.store(at(out_ptr + 33, 3, 11), y)

    x = torch.randint(-2, 3, (3, 11), dtype=torch.int32)
    kernel[(1,)](x, out := poisoned(2, 3, 11, dtype=torch.int32), reverse)
    total = state = 0
    for i in range(11)[:: -1 if reverse else 1]:
        total, state = total + x[:, i], state * x[:, i] + x[:, i] + 1
        assert torch.equal(out[0, :, i], total) and torch.equal(out[1, :, i], state)


def test_assertions_do_not_see_the_padding():
    @triton.jit
    def add_small(a, b):
        tl.device_assert((a < 99) & (b < 99), "large")
        return a + b

    @triton.jit(debug=True)
    def kernel(x_ptr, out_ptr):
        x = read(x_ptr, 3, 5)
        tl.device_assert(x < 9, "too large")
        tl.store(out_ptr + tl.arange(0, 3), tl.reduce(x, 1, add_small))

    x = torch.randint(0, 9, (3, 5), dtype=torch.int32)
    kernel[(1,)](x, out := poisoned(3, dtype=torch.int32))
    assert out.tolist() == x.sum(1).tolist()
    x[2, 4] = 9
    with pytest.raises(flagtree.LaunchError, match="too large"):
        kernel[(1,)](x, out)


@pytest.mark.parametrize("m, n, k", [(3, 5, 7), (48, 80, 96), (32, 32, 24)])
def test_dot(m, n, k):
    @triton.jit
    def kernel(a_ptr, b_ptr, out_ptr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
        a, b = read(a_ptr, M, K), read(b_ptr, N, K).T
        tl.store(at(out_ptr, M, N), tl.dot(a, b, input_precision="hf32"))

    a, b = torch.randn(m, k), torch.randn(n, k)
    kernel[(1,)](a, b, out := poisoned(m, n), m, n, k)
    torch.testing.assert_close(out, a @ b.T, rtol=1e-4, atol=1e-4)


@triton.jit
def count(SHAPE: tl.constexpr):
    a, b, c = tl.arange(0, SHAPE[0]), tl.arange(0, SHAPE[1]), tl.arange(0, SHAPE[2])
    return (a[:, None, None] * SHAPE[1] + b[None, :, None]) * SHAPE[2] + c[None, None, :]


@triton.jit
def reshape(x_ptr, out_ptr, SOURCE: tl.constexpr, TARGET: tl.constexpr):
    tl.store(out_ptr + count(TARGET), tl.reshape(tl.load(x_ptr + count(SOURCE)), TARGET))


def test_reshapes_keep_the_order():
    @settings(max_examples=60 if flagtree.device().name.count("Ascend") == 0 else 8)
    @given(st.lists(st.sampled_from([2, 2, 3, 4, 5]), min_size=1, max_size=4), st.integers(0, 999))
    def check(factors, seed):
        shapes, choose = ([1, 1, 1], [1, 1, 1]), random.Random(seed).randrange
        for shape in shapes:
            for factor in factors:
                shape[choose(3)] *= factor
        x = torch.randn(math.prod(factors))
        reshape[(1,)](x, out := torch.full_like(x, math.nan), *map(tuple, shapes))
        assert torch.equal(out, x)

    check()


def test_join_cat_gather_and_histogram():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        lanes = tl.arange(0, 6)
        x = tl.where(lanes < 6, tl.load(x_ptr + lanes), 1)
        tl.store(out_ptr + tl.arange(0, 12), tl.interleave(x, -x))
        tl.store(out_ptr + 12 + tl.arange(0, 12), tl.cat(x, -x, can_reorder=True))
        tl.store(out_ptr + 24 + tl.arange(0, 3), tl.gather(x, 5 - 2 * tl.arange(0, 3), 0))
        tl.store(out_ptr + 27 + tl.arange(0, 5), tl.histogram(x, 5))

    x = torch.tensor([4, 1, 3, 5, 4, 0], dtype=torch.int32)
    kernel[(1,)](x, out := poisoned(32, dtype=torch.int32))
    parts = torch.stack([x, -x], 1).flatten(), x, -x, x[[5, 3, 1]], x.bincount()[:5]
    assert out.tolist() == torch.cat(parts).tolist()


def test_atomics():
    @triton.jit
    def kernel(sums_ptr, flags_ptr, old_ptr):
        lanes = tl.arange(0, 5)
        tl.atomic_add(sums_ptr + lanes, lanes)
        tl.store(old_ptr + lanes, tl.atomic_cas(flags_ptr + lanes, lanes * 0, lanes + 1))

    sums, flags = torch.zeros(2, 8, dtype=torch.int32)
    flags[2] = 9
    kernel[(1,)](sums, flags, old := torch.full_like(sums, -1))
    assert sums.tolist() == [0, 1, 2, 3, 4, 0, 0, 0] and flags.tolist() == [1, 2, 9, 4, 5, 0, 0, 0]
    assert old.tolist() == [0, 0, 9, 0, 0, -1, -1, -1]


@pytest.mark.parametrize("block", [(4, 16), (3, 12)])
def test_block_pointers(block):
    @triton.jit
    def write(block, x):
        tl.store(block, x.to(block.dtype.element_ty), boundary_check=(0, 1))

    @triton.jit
    def kernel(x_ptr, out_ptr, m, n, BLOCK: tl.constexpr):
        row = tl.program_id(0) * BLOCK[0]
        source = tl.make_block_ptr(x_ptr, (m, n), (n, 1), (row, -1), BLOCK, (1, 0))
        target = tl.make_block_ptr(out_ptr, (m, n), (1, m), (row, 0), BLOCK, (0, 1))
        for _ in range(0, n, BLOCK[1]):
            write(target, tl.load(source, boundary_check=(0, 1), padding_option="nan"))
            source, target = tl.advance(source, (0, BLOCK[1])), target.advance((0, BLOCK[1]))

    x, out = guarded(torch.randn(10, 29)), guarded(torch.zeros(29, 10, dtype=torch.float16))
    kernel[(triton.cdiv(10, block[0]),)](x, out, 10, 29, block)
    expected = torch.cat([torch.full((10, 1), math.nan), x[:, :-1]], 1).half()
    torch.testing.assert_close(out.T, expected, equal_nan=True)


def test_a_descriptor_is_refused():
    @triton.jit
    def kernel(x_ptr):
        tl.make_tensor_descriptor(x_ptr, [48], [1], [24])

    with pytest.raises(triton.CompilationError, match="descriptor needs a block whose sizes"):
        kernel[(1,)](torch.zeros(48))


#: Padding passes through these as any other lane does, or they only call other methods.
LANE_BY_LANE = """
add advance and_ ashr assume atomic_add atomic_and atomic_or atomic_xchg atomic_xor
binary_op_sanitize_overflow_impl binary_op_type_checking_impl bitcast bitwise_op_type_checking_impl
broadcast_impl_shape broadcast_impl_value broadcast_tensors cast check_ptr_type_impl clamp
computation_type_impl debug_barrier deduce_scale_factor equal expand_dims fdiv floordiv full gather
greater_equal greater_than grid_dependency_launch_dependents grid_dependency_wait
integer_promote_impl invert join less_equal less_than lshr make_scalar make_tensor max_constancy
max_contiguous maximum minimum minus mod mul multiple_of not_equal num_programs or_ permute plus
program_id scalar_constant shl splat split sub ternary_op_type_checking_impl to_inline_asm_operand
to_tensor to_tensor_type truediv unsplat validate_store_like verify_scaled_shape where wrap_tensor
xor_
"""
#: The code generator replaces the functions that call these.
NEVER_PADDED = "associative_scan make_block_ptr reduction"


def test_every_operation_of_this_release_has_been_considered():
    names = {name for name, each in vars(TritonSemantic).items() if type(each) is type(guarded)}
    stock = {name for name in names if getattr(ForkSemantic, name) is vars(TritonSemantic)[name]}
    unknown = stock - {*LANE_BY_LANE.split(), *NEVER_PADDED.split()}
    assert not {name for name in unknown if not name.startswith(("_", "descriptor_"))}
