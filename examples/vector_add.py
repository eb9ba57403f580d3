"""Adds two vectors."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < size
    x = tl.load(x_ptr + offsets, mask=inside)
    y = tl.load(y_ptr + offsets, mask=inside)
    tl.store(out_ptr + offsets, x + y, mask=inside)


def add(x: torch.Tensor, y: torch.Tensor, out: torch.Tensor) -> None:
    size = out.numel()
    add_kernel[(triton.cdiv(size, 1024),)](x, y, out, size, BLOCK=1024)


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for dtype in (torch.float32, torch.float16):
        for size in (65536, 98_435, 3):
            x, y = (torch.randn(size, device=device, dtype=dtype) for _ in range(2))
            out = torch.full_like(x, torch.nan)
            add(x, y, out)
            torch.testing.assert_close(out, x + y, rtol=0, atol=0)
            print(f"vector add, {size} x {dtype} on {device}: matches torch")


if __name__ == "__main__":
    main()
