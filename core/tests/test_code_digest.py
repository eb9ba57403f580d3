"""A kernel's digest follows what it means, and not where it stands."""

import itertools
import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flagtree.triton_compat import code_digest

SOURCE = """
import types, triton, triton.language as tl
settings = types.ModuleType("settings")
settings.SHIFT, FACTOR, DEFAULT, size, unused = tl.constexpr(1), tl.constexpr(2), 3, 4, 5

@triton.constexpr_function
def widen(number):
    return number * 6

@triton.jit(noinline=False)
def helper(x, extra: tl.constexpr = DEFAULT):
    return x * FACTOR + settings.SHIFT + extra + widen(7)

@triton.jit
def kernel(x_ptr, size):
    unused = tl.load(x_ptr + size)
    tl.store(x_ptr, helper(unused))
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    def digest(source):
        (path := tmp_path_factory.getbasetemp() / f"kernel{next(_numbers)}.py").write_text(source)
        return code_digest.describe(runpy.run_path(path)["kernel"])

    return digest


@pytest.mark.parametrize(
    "old, new, is_noticed",
    [
        ("constexpr(1)", "constexpr(9)", True),
        ("constexpr(2)", "constexpr(2.0)", True),
        ("3, 4, 5", "9, 4, 5", True),
        ("number * 6", "number * 9", True),
        ("noinline=False", "noinline=True", True),
        ("x * FACTOR", "x / FACTOR", True),
        ("3, 4, 5", "3, 9, 9", False),
    ],
)
def test_what_counts(digest, old, new, is_noticed):
    assert (digest(SOURCE.replace(old, new)) != digest(SOURCE)) == is_noticed


@given(st.lists(st.sampled_from(["", "\n", "  # A comment.", "  \n\n"]), min_size=20, max_size=20))
def test_layout_does_not(digest, endings):
    lines = map(str.__add__, SOURCE.splitlines(), endings)
    assert digest("\n".join(lines)) == digest(SOURCE)
