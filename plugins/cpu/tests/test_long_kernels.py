"""A long kernel is compiled in parts, which hand on their values and their failures."""

import pytest
import torch
import triton
import triton.language as tl

import flagtree

ROWS = 200


@triton.jit(debug=True)
def unrolled(x_ptr, out_ptr, size, steps, bad_row, ROWS: tl.constexpr):
    lanes = tl.arange(0, 64)
    total, count = tl.zeros((64,), tl.int32), 0
    for step in range(steps):
        for row in tl.static_range(ROWS):
            total = total * 3 + tl.load(x_ptr + row * 64 + lanes, row * 64 + lanes < size, step)
            count = count * 5 + tl.load(x_ptr + row)
            if row % 50 == 49:
                tl.device_assert(row != bad_row, "a bad row")
    tl.store(out_ptr + lanes, total + count)


def test_values_and_failures_cross_the_parts():
    x, size = torch.randint(-99, 99, (ROWS, 64), dtype=torch.int32), 9000
    total, count = torch.zeros(64, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    for step in range(2):
        for row, line in enumerate(x.where(torch.arange(x.numel()).view_as(x) < size, step)):
            total, count = total * 3 + line, count * 5 + x.flatten()[row]
    kernel = unrolled[(1,)](
        x, out := torch.full_like(total, -1), size, 2, -1, ROWS, sanitize_overflow=False
    )
    assert torch.equal(out, total + count) and kernel.asm["llir"].count("define ") > 2

    with pytest.raises(flagtree.LaunchError, match="a bad row"):
        unrolled[(1,)](
            x, out := torch.full_like(total, -1), size, 2, 149, ROWS, sanitize_overflow=False
        )
    assert (out == -1).all()


def test_loops_in_different_parts_share_their_count_of_work():
    @triton.jit
    def many_loops(x_ptr, out_ptr, steps, LOOPS: tl.constexpr):
        lanes = tl.arange(0, 64)
        total = tl.zeros((64,), tl.int32)
        for row in tl.static_range(LOOPS):
            for step in range(steps):
                total = total * 3 + tl.load(x_ptr + row * 64 + lanes, lanes >= step, 7)
        tl.store(out_ptr + lanes, total)

    x = torch.randint(-99, 99, (100, 64), dtype=torch.int32)
    total = torch.zeros(64, dtype=torch.int32)
    for line in x:
        for step in range(3):
            total = total * 3 + line.where(torch.arange(64) >= step, 7)
    kernel = many_loops[(1,)](x, out := torch.full_like(total, -1), 3, len(x))
    assert torch.equal(out, total) and kernel.asm["llir"].count("define ") > 2
