"""Random inputs, poisoned outputs, and the comparison of results."""

import torch

from .exclusions import get_missing_dtypes

SIGNED = [torch.int8, torch.int16, torch.int32, torch.int64]
UNSIGNED = [torch.uint8, torch.uint16, torch.uint32, torch.uint64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
FP8 = [torch.float8_e4m3fn, torch.float8_e5m2]
#: A few roundings to fp16, or one function that is approximated in it.
HALF_TOLERANCE = 1e-2


def name(value):
    """A test's id for a dtype or a function."""
    return getattr(value, "__name__", str(value).removeprefix("torch."))


def is_missing(dtype):
    return name(dtype) in get_missing_dtypes()


def storable(dtype):
    """The type for results that are small integers: a float if the chip cannot store `dtype`."""
    return torch.get_default_dtype() if is_missing(dtype) else dtype


def random(*shape, dtype=None, low=-100, high=100):
    dtype = dtype or torch.get_default_dtype()
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=torch.float64).to(dtype)
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    return torch.randint(low if dtype.is_signed else max(low, 0), high, shape).to(dtype)


def poisoned(*shape, dtype=None):
    """NaN, or for integers a value that no test expects."""
    dtype = dtype or torch.get_default_dtype()
    if dtype.is_floating_point:
        return torch.full(shape, torch.nan, dtype=torch.float32).to(dtype)
    return torch.full(shape, 0x5A5A5A5A5A5A5A5A).to(dtype)


def like(expected):
    return poisoned(*expected.shape, dtype=expected.dtype)


def storable_like(expected):
    return poisoned(*expected.shape, dtype=storable(expected.dtype))


def assert_equal(found, expected):
    assert_close(found, expected, tolerance=0)


def assert_close(found, expected, tolerance=1e-5):
    if torch.get_default_dtype() == torch.float16 and 0 < tolerance < torch.finfo().eps:
        tolerance = HALF_TOLERANCE
    if found.dtype in FP8:
        found, expected = found.float(), expected.float()
    expected = expected.to(found.dtype).cpu()
    torch.testing.assert_close(
        found.cpu(), expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )
