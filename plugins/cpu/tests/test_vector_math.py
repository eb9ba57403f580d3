"""The error bounds that docs/cpu.md states, over the whole range of `float32`."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra.cpu import libdevice

#: By the bound, in units of the last place.
NAMES = {
    1: "pow",
    2: "cos exp exp2 expm1 log log2 sin tanh",
    4: "acos acosh asin asinh atan atan2 atanh cosh erfinv hypot log10 log1p sinh tan",
    5: "erf",
    6: "erfc",
}
ULPS = {name: bound for bound, names in NAMES.items() for name in names.split()}
BINARY = "atan2", "hypot", "pow"


@triton.jit
def apply(x_ptr, y_ptr, out_ptr, NAME: tl.constexpr):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    if y_ptr is None:
        result = getattr(libdevice, NAME)(tl.load(x_ptr + offsets))
    else:
        result = getattr(libdevice, NAME)(tl.load(x_ptr + offsets), tl.load(y_ptr + offsets))
    tl.store(out_ptr + offsets, result)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("name", ULPS)
def test_error_bound(name, fused):
    torch.manual_seed(0)
    any_bits = torch.randint(-(2**31), 2**31, (1 << 20,), dtype=torch.int32).view(torch.float32)
    near_multiples = torch.arange(1 << 18).double().mul(torch.pi / 2).float()
    x = torch.cat([any_bits, near_multiples, *(scale * torch.randn(1 << 18) for scale in (2, 60))])
    x[:4] = torch.tensor([0.0, -0.0, torch.inf, -torch.inf])
    out = torch.full_like(x, 77)
    y = x[torch.randperm(len(x))] if name in BINARY else None
    apply[(len(x) // 1024,)](x, y, out, name, enable_fp_fusion=fused)

    exact = getattr(torch, name)(x.double(), *[] if y is None else [y.double()])
    rounded = exact.float()
    finite = rounded.isfinite()
    torch.testing.assert_close(out[~finite], rounded[~finite], equal_nan=True)
    assert torch.equal(out[rounded == 0][:2].signbit(), rounded[rounded == 0][:2].signbit())
    spacing = rounded.abs().nextafter(torch.tensor(torch.inf)) - rounded.abs()
    assert ((out - exact).abs() / spacing)[finite].max() <= ULPS[name]
