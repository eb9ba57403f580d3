"""The error bounds that docs/cpu.md states, over the whole range of `float32`."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra.cpu import libdevice

ULPS = {"exp": 2, "exp2": 2, "log": 2, "log2": 2, "sin": 2, "cos": 2, "erf": 5, "tanh": 2}


@triton.jit
def apply(x_ptr, out_ptr, NAME: tl.constexpr):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out_ptr + offsets, getattr(libdevice, NAME)(tl.load(x_ptr + offsets)))


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("name", ULPS)
def test_error_bound(name, fused):
    any_bits = torch.randint(-(2**31), 2**31, (1 << 20,), dtype=torch.int32).view(torch.float32)
    near_multiples = torch.arange(1 << 18).double().mul(torch.pi / 2).float()
    x = torch.cat([any_bits, near_multiples, *(scale * torch.randn(1 << 18) for scale in (2, 60))])
    x[:4] = torch.tensor([0.0, -0.0, torch.inf, -torch.inf])
    out = torch.full_like(x, 77)
    apply[(len(x) // 1024,)](x, out, name, enable_fp_fusion=fused)

    exact = getattr(torch, name)(x.double())
    rounded = exact.float()
    finite = rounded.isfinite()
    torch.testing.assert_close(out[~finite], rounded[~finite], equal_nan=True)
    assert torch.equal(out[:2].signbit(), rounded[:2].signbit())
    spacing = rounded.abs().nextafter(torch.tensor(torch.inf)) - rounded.abs()
    assert ((out - exact).abs() / spacing)[finite].max() <= ULPS[name]
