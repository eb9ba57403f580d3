"""`order` starts programs in another order, and each of them exactly once."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hopper import check_done
from programs import needs_gpu

pytestmark = [needs_gpu, pytest.mark.usefixtures("on_nvidia")]
MOST_STEPS = 5


@triton.jit
def count_steps(ones, lengths, out, AXIS: tl.constexpr, KIND: tl.constexpr, MOST: tl.constexpr):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    first, last = 0, tl.minimum(tl.program_id(AXIS), MOST)
    if KIND == "shrinks":
        first, last = last, MOST
    if KIND == "loaded":
        last = tl.load(lengths + tl.program_id(AXIS))
    lanes, total = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    for step in range(first, last):
        tile = tl.load(ones + step * 4096 + lanes[:, None] * 64 + lanes)
        total = tl.dot(tile, tl.exp(tl.dot(tile, tile) - 64).to(tile.dtype), total)
    program = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
    tl.atomic_add(out + program, 1 + tl.max(total) / 64)


@pytest.mark.parametrize(
    "axis, kind",
    [(0, "grows"), (0, "shrinks"), (0, "loaded"), (1, "grows"), (1, "loaded"), (2, "grows")],
)
def test_each_program_runs_once(axis, kind):
    ones = torch.ones(MOST_STEPS, 64, 64, dtype=torch.float16)

    @settings(max_examples=40)
    @given(st.tuples(*(st.integers(1, most) for most in (3, 12, 70))).flatmap(st.permutations))
    @example((513, 2, 1))
    @example((256, 1, 3))
    @example((1, 65535, 2))
    def check(grid):
        lengths = torch.arange(grid[axis], dtype=torch.int32).clamp(max=MOST_STEPS)
        out = torch.zeros(grid[::-1])
        kernel = count_steps[tuple(grid)](ones, lengths, out, axis, kind, MOST_STEPS)
        check_done(kernel, "order")
        steps = MOST_STEPS - lengths if kind == "shrinks" else lengths
        assert (out.movedim(2 - axis, -1) == 1 + steps).all()

    check()
