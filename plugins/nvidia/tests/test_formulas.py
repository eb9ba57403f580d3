"""The launcher's bounds on a kernel's scalars hold in every program, also where they wrap."""

import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from flagtree_nvidia import _native

BITS, PROGRAMS = 8, 5


def divide(x, y):
    return int(x / y) if y else 0


OPERATIONS = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": divide,
    "rem": lambda x, y: x - y * divide(x, y), "min": min, "max": max, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor,
}  # fmt: skip
COMPARISONS = {"less": operator.lt, "equal": operator.eq}


def wrap(number, bits=BITS):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


numbers = st.integers(-128, 127) | st.integers(-3, 9)
names = st.sampled_from([*OPERATIONS, *COMPARISONS, "convert"])
operations = st.tuples(names, *[st.integers(0, 99)] * 3)


@settings(max_examples=1500)
@given(st.tuples(numbers, numbers), numbers, st.lists(operations, min_size=1, max_size=8))
def test_bounds_enclose_every_program(arguments, constant, drawn):
    steps, values, integers = [], [], []

    def add(kind, operands, results, bits=BITS):
        steps.append({"kind": kind, "bits": bits, "operands": (3 * operands)[:3]})
        values.append(list(results))
        integers.extend([len(values) - 1] * (bits == BITS))
        return len(values) - 1

    add("program_id", [0], range(PROGRAMS))
    add("constant", [constant], [constant] * PROGRAMS)
    for index, argument in enumerate(arguments):
        add("argument", [index], [argument] * PROGRAMS)
    for name, *picks in drawn:
        x, y, z = (integers[-1 - pick % len(integers)] for pick in picks)
        if name in OPERATIONS:
            add(name, [x, y], map(wrap, map(OPERATIONS[name], values[x], values[y])))
        elif name in COMPARISONS:
            holds = add(name, [x, y], map(COMPARISONS[name], values[x], values[y]), bits=1)
            rows = zip(values[holds], values[y], values[z], strict=True)
            add("select", [holds, y, z], (yes if chosen else no for chosen, yes, no in rows))
        else:
            narrow = add(name, [x], (wrap(each, 4) for each in values[x]), bits=4)
            add(name, [narrow], values[narrow])

    bounds = _native.bound_steps(
        {"steps": steps}, [each % 2**64 for each in arguments], (PROGRAMS, 1, 1)
    )
    for (least, greatest), found in zip(bounds, values, strict=True):
        assert least <= min(found) and max(found) <= greatest
    assert bounds[:2] == [(0, PROGRAMS - 1), (constant, constant)]
