"""Addresses, masks, aliasing, block pointers and tensor descriptors."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from flagtree import triton_compat

from .guard_pages import guarded
from .tensors import assert_equal, like, poisoned, random


@pytest.mark.parametrize("shift", [-1500, -3, 0, 5, 1000, 1024])
def test_masked_lanes_are_never_touched(shift):
    @triton.jit
    def kernel(x_ptr, out_ptr, seen_ptr, shift):
        lanes = tl.arange(0, 2048)
        offsets = lanes + shift
        inside = (offsets >= 0) & (offsets < 1024)
        x = tl.load(x_ptr + offsets, inside, other=-1.0)
        tl.store(out_ptr + offsets, x + 1, inside)
        tl.store(seen_ptr + lanes, x)

    x, out, seen = guarded(random(1024)), guarded(poisoned(1024)), poisoned(2048)
    kernel[(1,)](x, out, seen, shift)
    offsets = torch.arange(2048) + shift
    inside = (offsets >= 0) & (offsets < 1024)
    assert_equal(seen, torch.where(inside, x[offsets % 1024], -1))
    assert_equal(out, poisoned(1024).index_put((offsets[inside],), x[offsets[inside]] + 1))


@pytest.mark.parametrize("kind", ["triangular", "strided", "data", "either"])
def test_masks_that_are_not_rectangles(kind):
    @triton.jit
    def kernel(x_ptr, out_ptr, KIND: tl.constexpr):
        rows = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None]
        columns = tl.program_id(1) * 16 + tl.arange(0, 16)[None, :]
        offsets = rows * 48 + columns
        if KIND == "triangular":
            mask = columns <= rows
        elif KIND == "strided":
            mask = offsets % 3 == 0
        elif KIND == "data":
            mask = tl.load(x_ptr + offsets) > 0
        else:
            mask = (rows < 20) | (columns > 40)
        tl.store(out_ptr + offsets, tl.load(x_ptr + offsets, mask, other=offsets) + 1, mask)
        tl.store(out_ptr + 48 * 48 + offsets, tl.load(x_ptr + offsets, mask, other=offsets))

    x, offsets = random(48, 48), torch.arange(48 * 48).view(48, 48)
    rows, columns = offsets // 48, offsets % 48
    masks = {"triangular": columns <= rows, "strided": offsets % 3 == 0, "data": x > 0}
    mask = masks.get(kind, (rows < 20) | (columns > 40))
    kernel[(3, 3)](x, out := poisoned(2, 48, 48), kind)
    assert_equal(
        out, torch.stack([torch.where(mask, x + 1, torch.nan), torch.where(mask, x, offsets)])
    )


@pytest.mark.parametrize("shift", [-70, -1, 0, 1, 70, 300])
def test_program_order_holds_when_arguments_alias(shift):
    @triton.jit
    def kernel(source, target, out_ptr):
        offsets = tl.arange(0, 256)
        before = tl.load(source + offsets)
        tl.debug_barrier()
        tl.store(target + offsets, before * 2)
        tl.debug_barrier()
        tl.store(source + 3, 0.5)
        tl.debug_barrier()
        tl.store(out_ptr + offsets, before - tl.load(source + offsets))

    memory = random(1024)
    expected, before = memory.clone(), memory[256:512].clone()
    expected[256 + shift : 512 + shift] = before * 2
    expected[259] = 0.5
    kernel[(1,)](memory[256:], memory[256 + shift :], out := poisoned(256))
    assert_equal(memory, expected)
    assert_equal(out, before - expected[256:512])


@pytest.mark.parametrize(
    "width, start", [(7, 0), (64, 0), (100, 30), (100, 90), (-50, 3), (9, -20)]
)
def test_division_and_remainder_in_addresses(width, start):
    @triton.jit
    def kernel(x_ptr, out_ptr, width, start):
        lanes = tl.arange(0, 64)
        offsets = start + lanes
        address = (offsets // width).to(tl.int64) * 3 + offsets % width * 2 + offsets % 128
        tl.store(out_ptr + lanes, tl.load(x_ptr + 500 + address))

    x, offsets = random(1000), start + torch.arange(64)
    kernel[(1,)](x, out := poisoned(64), width, start)
    quotient = offsets.div(width, rounding_mode="trunc")
    assert_equal(out, x[500 + quotient * 3 + offsets.fmod(width) * 2 + offsets.fmod(128)])


def test_offsets_wrap_at_32_bits_and_not_at_64():
    @triton.jit
    def kernel(x_ptr, out_ptr, start, far):
        lanes = tl.arange(0, 16)
        wrapped = start + lanes
        tl.store(out_ptr + lanes, tl.load(x_ptr + lanes, wrapped > 0, other=-1.0))
        tl.store(out_ptr + 16 + lanes, tl.load(x_ptr + 2**31 + wrapped, wrapped < 0, other=-1.0))
        tl.store(out_ptr + 32 + lanes, tl.load(x_ptr - far + (lanes + far)))

    x, lanes = random(16), torch.arange(16)
    kernel[(1,)](x, out := poisoned(3, 16), 2**31 - 6, 2**45)
    assert_equal(
        out,
        torch.stack([torch.where(lanes < 6, x, -1), torch.where(lanes >= 6, x[lanes - 6], -1), x]),
    )


def test_pointers_as_values():
    @triton.jit
    def kernel(table_ptr, a_ptr, b_ptr, out_ptr):
        lanes, program = tl.arange(0, 8), tl.program_id(0)
        if program == 0:  # noqa: SIM108
            chosen = a_ptr + lanes
        else:
            chosen = b_ptr + 7 - lanes
        looked_up = tl.load(table_ptr + program).to(tl.pointer_type(tl.float32))
        mixed = tl.where(lanes % 2 == 0, a_ptr + lanes, b_ptr + lanes)
        as_words = (a_ptr + lanes).to(tl.pointer_type(tl.int16))
        row = out_ptr + program * 32 + lanes
        tl.store(row, tl.load(chosen))
        tl.store(row + 8, tl.load(looked_up + lanes))
        tl.store(row + 16, tl.load(mixed))
        tl.store(row + 24, tl.load(as_words + 1))

    a, b = random(8), random(8)
    kernel[(2,)](torch.tensor([b.data_ptr(), a.data_ptr()]), a, b, out := poisoned(2, 32))
    common = torch.where(torch.arange(8) % 2 == 0, a, b), a.view(torch.int16)[1::2]
    assert_equal(out, torch.stack([torch.cat([a, b, *common]), torch.cat([b.flip(0), a, *common])]))


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.float16, torch.float64], ids=str)
def test_large_tiles_with_any_strides(dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr, rows, strides):
        i, j, k = tl.arange(0, 16)[:, None, None], tl.arange(0, 32)[None, :, None], tl.arange(0, 16)
        x = tl.load(
            x_ptr + i * strides[0] + j * strides[1] + k[None, None, :] * strides[2], j < rows
        )
        tl.store(out_ptr + (i * rows + j) * 16 + k[None, None, :], x, j < rows)

    base = random(32, 29, 32, dtype=dtype)
    for x in (
        base[::2, :, 1::2],
        base[:16, :, :16].permute(2, 1, 0),
        base[:1, :, :1].expand(16, 29, 16),
    ):
        kernel[(1,)](x, out := like(x), 29, x.stride())
        assert_equal(out, x)


@pytest.mark.skipif(triton_compat.release() >= (3, 9), reason="Triton 3.9 has no block pointers")
@pytest.mark.filterwarnings("ignore:.*make_block_ptr")
def test_block_pointer_with_a_growing_step():
    @triton.jit
    def kernel(x_ptr, out_ptr, rows, columns):
        source = tl.make_block_ptr(x_ptr, (rows, columns), (columns, 1), (-2, 0), (8, 16), (1, 0))
        target = tl.make_block_ptr(out_ptr, (32, 16), (16, 1), (0, 0), (8, 16), (1, 0))
        for i in range(4):
            tl.store(target, tl.load(source, boundary_check=(0, 1), padding_option="zero"))
            source = tl.advance(source, (3 * i + 1, i))
            target = tl.advance(target, (8, 0))

    x = random(13, 17)
    kernel[(1,)](x, out := poisoned(32, 16), 13, 17)
    padded = torch.nn.functional.pad(x, (0, 16, 2, 16))
    assert_equal(
        out,
        torch.cat([padded[r : r + 8, c : c + 16] for r, c in ((0, 0), (1, 0), (5, 1), (12, 3))]),
    )


@triton.jit
def move_block(source, target):
    row, column = tl.program_id(0) * 16, tl.program_id(1) * 32
    target.store([row, column], source.load([row + 8, column]) + 1)


@pytest.mark.parametrize("made_on", ["host", "device"])
def test_tensor_descriptors(made_on):
    @triton.jit
    def kernel(x_ptr, out_ptr, rows, columns):
        source = tl.make_tensor_descriptor(x_ptr, [rows, columns], [48, 1], [16, 32])
        move_block(source, tl.make_tensor_descriptor(out_ptr, [rows, columns], [48, 1], [16, 32]))

    x, out = random(32, 48), poisoned(32, 48)
    if made_on == "host":
        move_block[(2, 2)](*(TensorDescriptor.from_tensor(t[:27, :44], [16, 32]) for t in (x, out)))
    else:
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8))
        kernel[(2, 2)](x, out, 27, 44)
    expected = poisoned(32, 48)
    expected[:27, :44] = torch.nn.functional.pad(x[8:27, :44], (0, 0, 0, 8)) + 1
    assert_equal(out, expected)
