"""A bound that is too tight would let an offset overflow unnoticed."""

import math
import operator

from hypothesis import assume, given
from hypothesis import strategies as st

from flagtree.triton_compat.intervals import evaluate

EXACT = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda x, y: math.trunc(x / y),
    "remainder": lambda x, y: int(math.fmod(x, y)),
    "shift left": operator.lshift,
    "shift right": operator.rshift,
    "and": operator.and_,
    "min": min,
    "max": max,
}
#: A number between its two bounds.
bounded = st.lists(st.integers(-70, 70), min_size=3, max_size=3).map(sorted)


def bound(kind, *operands):
    ranges = [["range", least, greatest] for least, _, greatest in operands]
    return evaluate([*ranges, [kind, *range(len(ranges))]], (), (1,))[-1]


@given(bounded, bounded)
def test_a_result_lies_within_its_bounds(left, right):
    assume(right[1] != 0)
    for kind, function in EXACT.items():
        if "shift" not in kind or 0 <= right[1] < 64:
            least, greatest = bound(kind, left, right)
            assert least <= function(left[1], right[1]) <= greatest, kind


@given(bounded, bounded, bounded.filter(lambda step: step[1] > 0))
def test_a_loop_stays_within_its_bounds(lower, upper, step):
    (first, last), (_, most) = (bound(kind, lower, upper, step) for kind in ("index", "iteration"))
    for iteration, index in enumerate(range(lower[1], upper[1], step[1])):
        assert first <= index <= last and iteration <= most
