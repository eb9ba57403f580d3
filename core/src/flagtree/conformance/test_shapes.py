"""Operations that move elements within a tile."""

import itertools

import pytest
import torch
import triton
import triton.language as tl

from .tensors import assert_equal, like, poisoned, random, storable_like


@triton.jit
def load_tile(pointer, SHAPE: tl.constexpr, SIZE: tl.constexpr):
    return tl.load(pointer + tl.arange(0, SIZE)).reshape(SHAPE)


@triton.jit
def store_tile(pointer, tile):
    tl.store(pointer + tl.arange(0, tile.numel), tile.reshape(tile.numel))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_reshape_and_permute(order):
    @triton.jit
    def kernel(x_ptr, out_ptr, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
        x = load_tile(x_ptr, (4, 2, 32), 256)
        store_tile(out_ptr, tl.permute(x * 2, (A, B, C)).reshape(8, 32) + tl.arange(0, 32)[None, :])

    x = random(4, 2, 32)
    kernel[(1,)](x, out := poisoned(8, 32), *order)
    assert_equal(out, (x * 2).permute(order).reshape(8, 32) + torch.arange(32))


def test_join_split_and_their_relatives():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        x = load_tile(x_ptr, (4, 8, 2), 64)
        even, odd = tl.split(x)
        first, second = tl.split(tl.load(x_ptr + tl.arange(0, 2)))
        store_tile(out_ptr, tl.join(odd + first, even - second))
        store_tile(out_ptr + 64, tl.interleave(odd, even))
        store_tile(out_ptr + 128, tl.flip(x, 1))
        store_tile(
            out_ptr + 192, tl.sort(tl.cat(even.reshape(32), odd.reshape(32), can_reorder=True))
        )

    x = random(4, 8, 2)
    kernel[(1,)](x, out := poisoned(4, 64))
    swapped = x.flip(2)
    results = (
        swapped + x[0, 0] * torch.tensor([1, -1]),
        swapped,
        x.flip(1),
        x.flatten().sort().values,
    )
    assert_equal(out, torch.stack([result.flatten() for result in results]))


@pytest.mark.parametrize("axis", [0, 1])
def test_gather(axis):
    @triton.jit
    def kernel(x_ptr, index_ptr, out_ptr, AXIS: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
        x = load_tile(x_ptr, (8, 16), 128)
        store_tile(out_ptr, tl.gather(x + 1, load_tile(index_ptr, (M, N), M * N), AXIS))

    x = random(8, 16)
    index = torch.randint(x.shape[axis], [(32, 16), (8, 4)][axis])
    kernel[(1,)](x, index, out := poisoned(*index.shape), axis, *index.shape)
    assert_equal(out, (x + 1).gather(axis, index))


@pytest.mark.parametrize("descending", [False, True])
def test_sort(descending):
    @triton.jit
    def kernel(x_ptr, out_ptr, DESCENDING: tl.constexpr):
        store_tile(out_ptr, tl.sort(load_tile(x_ptr, (4, 32), 128), descending=DESCENDING))

    x = random(4, 32)
    kernel[(1,)](x, out := like(x), descending)
    assert_equal(out, x.sort(descending=descending).values)


def test_histogram():
    @triton.jit
    def kernel(x_ptr, out_ptr):
        lanes = tl.arange(0, 512)
        store_tile(out_ptr, tl.histogram(tl.load(x_ptr + lanes), 32, mask=lanes < 400))

    x = random(512, dtype=torch.int32, low=0, high=32)
    kernel[(1,)](x, out := poisoned(32, dtype=torch.int32))
    assert_equal(out, x[:400].bincount(minlength=32))


@pytest.mark.parametrize("size", [2, 64])
def test_gathering_booleans(size):
    @triton.jit
    def kernel(x_ptr, index_ptr, out_ptr, SIZE: tl.constexpr):
        lanes = tl.arange(0, SIZE)
        picked = tl.gather(tl.load(x_ptr + lanes) > 0, tl.load(index_ptr + lanes), 0)
        tl.store(out_ptr + lanes, tl.where(picked, 1, 0))

    x, index = random(size, dtype=torch.int32), torch.randperm(size)
    kernel[(1,)](x, index, out := storable_like(x), size)
    assert_equal(out, x[index] > 0)


def test_joined_pointers_beside_concatenated_loads():
    @triton.jit
    def kernel(x_ptr, y_ptr, out_ptr):
        lanes, both = tl.arange(0, 8), tl.arange(0, 16)
        tl.store(out_ptr + both, tl.load(tl.join(x_ptr + lanes, y_ptr + lanes).reshape(16)))
        pair = tl.cat(tl.load(x_ptr + lanes), tl.load(y_ptr + lanes), can_reorder=True)
        tl.store(out_ptr + 16 + both, pair)

    x, y = random(8), random(8)
    kernel[(1,)](x, y, out := poisoned(2, 16))
    assert_equal(out[0], torch.stack([x, y], 1).flatten())
    assert_equal(out[1].sort().values, torch.cat([x, y]).sort().values)
