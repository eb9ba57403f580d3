"""Which bytes the sanitizer takes for a tensor's own."""

import itertools

import torch
from hypothesis import given
from hypothesis import strategies as st

from flagtree._sanitize.layouts import find_rows


def list_described(shape, strides):
    span, row, dimensions = find_rows(shape, strides, 1)
    steps = [range(0, size * stride, stride) for size, stride in dimensions]
    described = set(map(sum, itertools.product(range(row), *steps)))
    assert span == max(described, default=-1) + 1
    return described


def list_elements(shape, strides):
    return set(torch.arange(10_000).as_strided(shape, strides).flatten().tolist())


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 12)), max_size=4))
def test_no_element_is_left_out(dimensions):
    shape, strides = tuple(each[0] for each in dimensions), tuple(each[1] for each in dimensions)
    assert list_described(shape, strides) >= list_elements(shape, strides)


@given(
    st.lists(st.integers(1, 5), min_size=3, max_size=3), st.permutations(range(3)), st.booleans()
)
def test_a_slice_has_only_its_elements(sizes, order, skips):
    whole = torch.empty(5, 5, 6)[..., :: 1 + skips]
    view = whole[tuple(map(slice, sizes))].permute(order)
    assert list_described(view.shape, view.stride()) == list_elements(view.shape, view.stride())
