"""`tl.math`, and libdevice under the names that libraries import."""

import pytest
import torch
import triton
import triton.language as tl
from torch import special
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.language.extra.libdevice import tanh

from flagtree import triton_compat

from .tensors import assert_close, assert_equal, like, name, poisoned, random

NAMED_AS_IN_TORCH = (  # noqa: SIM905
    "acos acosh asin asinh atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor lgamma "
    "log log10 log1p log2 rsqrt sin sinh sqrt tan tanh trunc isnan isinf signbit abs"
).split()

UNARY = {function: getattr(torch, function) for function in NAMED_AS_IN_TORCH} | {
    "cbrt": lambda x: x.sign() * x.abs() ** (1 / 3),
    "cospi": lambda x: torch.cos(torch.pi * x),
    "sinpi": lambda x: torch.sin(torch.pi * x),
    "cyl_bessel_i0": special.i0,
    "cyl_bessel_i1": special.i1,
    "erfcinv": lambda x: torch.erfinv(1 - x),
    "erfcx": special.erfcx,
    "exp10": lambda x: 10**x,
    "normcdf": special.ndtr,
    "normcdfinv": special.ndtri,
    "nearbyint": torch.round,
    "round": lambda x: x.sign() * (x.abs() + 0.5).floor(),
    "llrint": torch.round,
    "ilogb": lambda x: x.abs().log2().floor(),
}
BINARY = {
    "atan2": torch.atan2, "copysign": torch.copysign, "fmod": torch.fmod, "hypot": torch.hypot,
    "pow": torch.pow, "div_rn": torch.div, "add_rz": torch.add, "mul_ru": torch.mul,
}  # fmt: skip


@triton.jit
def load_operand(pointers):
    x = tl.load(pointers)
    # libdevice has no functions of fp16.
    return x.to(tl.float32) if x.dtype.is_fp16() else x


@triton.jit
def apply(x_ptr, y_ptr, out_ptr, NAME: tl.constexpr):
    offsets = tl.arange(0, 256)
    x = load_operand(x_ptr + offsets)
    if y_ptr is None:
        result = getattr(libdevice, NAME)(x)
    else:
        result = getattr(libdevice, NAME)(x, load_operand(y_ptr + offsets))
    tl.store(out_ptr + offsets, result)


def check_function(function, dtype, tolerance):
    x = random(256, dtype=dtype) * torch.linspace(0.1, 3, 256)
    y = random(256, dtype=dtype) if function in BINARY else None
    apply[(1,)](x, y, out := torch.full_like(x, 77), function)
    inputs = [tensor.double() for tensor in (x, y) if tensor is not None]
    assert_close(out, (UNARY | BINARY)[function](*inputs), tolerance)


@pytest.mark.parametrize("function", UNARY | BINARY)
def test_libdevice(function):
    check_function(function, torch.get_default_dtype(), 5e-6)


def test_libdevice_in_float64():
    for function in UNARY | BINARY:
        check_function(function, torch.float64, 1e-12)


def test_constant_powers():
    @triton.jit
    def kernel(x_ptr, out_ptr, POWERS: tl.constexpr):
        offsets = tl.arange(0, 64)
        x = load_operand(x_ptr + offsets)
        for i in tl.static_range(len(POWERS)):
            tl.store(out_ptr + 64 * i + offsets, libdevice.pow(x, POWERS[i]))

    x, powers = 3 * random(64), (0, 2, 3, 4, 5, -2, 2.0, 3.0, 4.0, 2.5)
    x[:4] = torch.tensor([0, torch.inf, -1e20, torch.nan])
    kernel[(1,)](x, out := torch.full((len(powers), 64), 77.0), powers)
    assert_close(out, torch.stack([x.double() ** power for power in powers]).float(), 5e-6)


def test_directed_rounding():
    x, y = random(256), random(256)
    exact = x.double() / y.double()
    down, up = like(x), like(x)
    apply[(1,)](x, y, down, "div_rd")
    apply[(1,)](x, y, up, "div_ru")
    assert (down <= exact).all() and (exact <= up).all()
    assert_equal(down.nextafter(up), up)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=name)
def test_bit_counts(dtype):
    x = random(256, dtype=dtype, low=0, high=2**31) << 3 & torch.iinfo(dtype).max
    references = {
        "popc": int.bit_count,
        "clz": lambda n: 8 * dtype.itemsize - n.bit_length(),
        "ffs": lambda n: (n & -n).bit_length(),
    }
    for function, reference in references.items():
        apply[(1,)](x, None, out := like(x), function)
        assert out.tolist() == list(map(reference, x.tolist()))


def test_import_paths():
    @triton.jit
    def kernel(out_ptr, x):
        tl.store(out_ptr, tanh(x))
        tl.store(out_ptr + 1, cuda_libdevice.tanh(x))

    kernel[(1,)](out := poisoned(2), 0.5)
    assert_close(out, torch.full((2,), 0.5).tanh())


@pytest.mark.skipif(triton_compat.release() < (3, 6), reason="Triton 3.5 maps only imported names")
def test_libdevice_as_an_attribute():
    @triton.jit
    def kernel(out_ptr, x):
        tl.store(out_ptr, tl.extra.libdevice.tanh(x))

    kernel[(1,)](out := poisoned(1), 0.5)
    assert_close(out, torch.full((1,), 0.5).tanh())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name)
def test_language_math(dtype):
    @triton.jit
    def kernel(x_ptr, out_ptr):
        offsets = tl.arange(0, 64)
        x = tl.load(x_ptr + offsets)
        results = (
            tl.exp(x), tl.exp2(x), tl.log(x), tl.log2(x), tl.sin(x), tl.cos(x), tl.erf(x),
            tl.sqrt(x), tl.rsqrt(x), tl.floor(x), tl.ceil(x), tl.sigmoid(x), tl.fma(x, x, x), 1 / x,
        )  # fmt: skip
        for i in tl.static_range(len(results)):
            tl.store(out_ptr + 64 * i + offsets, results[i])

    x = 3 * random(64, dtype=dtype)
    x[:4] = torch.tensor([0, torch.inf, -torch.inf, torch.nan])
    names = "exp exp2 log log2 sin cos erf sqrt rsqrt floor ceil sigmoid"
    expected = torch.stack([*(getattr(torch, f)(x) for f in names.split()), x * x + x, 1 / x])
    kernel[(1,)](x, out := torch.full_like(expected, 77))
    assert_close(out, expected)
