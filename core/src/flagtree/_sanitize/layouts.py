"""The bytes that are a tensor's own, in the form in which the monitor takes them."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple


class Layout(NamedTuple):
    storage: tuple[int, int]
    span: tuple[int, int]
    row_bytes: int
    #: The size and the stride in bytes of each dimension beyond a row, the widest first.
    dimensions: list[tuple[int, int]]


@functools.lru_cache(maxsize=4096)
def find_rows(
    shape: tuple[int, ...], strides: tuple[int, ...], element_bytes: int
) -> tuple[int, int, list[tuple[int, int]]]:
    """The bytes that a tensor spans, those of a row of adjacent elements, and the dimensions."""
    if 0 in shape:
        return 0, 0, []
    span = row = element_bytes
    dimensions: list[tuple[int, int]] = []
    for stride, size in sorted(zip(strides, shape, strict=True)):
        stride *= element_bytes
        if size == 1 or stride == 0:
            continue
        is_apart = stride > span or (stride == span and bool(dimensions))
        span += (size - 1) * stride
        if is_apart:
            dimensions.insert(0, (size, stride))
        else:
            # Rows touch, overlap or interleave. Gaps between them count as the tensor's.
            row, dimensions = span, []
    return span, row, dimensions


def describe(tensor: Any) -> Layout:
    storage, first = tensor.untyped_storage(), tensor.data_ptr()
    span, row, dimensions = find_rows(tensor.shape, tensor.stride(), tensor.element_size())
    whole = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
    return Layout(whole, (first, first + span), row, dimensions)
