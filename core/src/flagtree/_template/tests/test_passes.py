import torch
import triton
import triton.language as tl

import flagtree


def test_doubling_adds():
    @triton.jit
    def double(x_ptr):
        pointers = x_ptr + tl.arange(0, 64)
        tl.store(pointers, tl.load(pointers) * 2.0)

    x = torch.randn(64)
    expected = 2 * x
    with flagtree.use("acme"):
        kernel = double[(1,)](x)
    assert torch.equal(x, expected)
    assert "arith.mulf" in kernel.asm["tileir"] and "arith.mulf" not in kernel.asm["chipir"]


def test_a_large_tile_goes_through_the_scratchpad_in_blocks():
    @triton.jit
    def normalize(x_ptr, SIZE: tl.constexpr):
        pointers = x_ptr + tl.arange(0, SIZE)
        x = tl.load(pointers)
        tl.store(pointers, x / tl.sum(x))

    x = torch.rand(1 << 18)
    expected = x / x.sum()
    with flagtree.use("acme"):
        kernel = normalize[(1,)](x, len(x))
    torch.testing.assert_close(x, expected, rtol=1e-5, atol=0)
    assert "chip.copy_in" in kernel.asm["chipir"]
    assert 0 < kernel.metadata.scratchpad_bytes < x.nbytes
