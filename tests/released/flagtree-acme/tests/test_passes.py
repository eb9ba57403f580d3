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
