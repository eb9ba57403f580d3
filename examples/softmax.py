"""Softmax over rows, one program for each."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x_ptr, out_ptr, x_stride, out_stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    x = tl.load(x_ptr + row * x_stride + columns, mask=inside, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + row * out_stride + columns, weights / tl.sum(weights, axis=0), mask=inside)


def softmax(x: torch.Tensor, out: torch.Tensor) -> None:
    rows, width = x.shape
    block = triton.next_power_of_2(width)
    softmax_kernel[(rows,)](x, out, x.stride(0), out.stride(0), width, BLOCK=block)


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for shape in ((256, 1024), (313, 781), (5, 3)):
        x = 4 * torch.randn(shape, device=device)
        out = torch.full_like(x, torch.nan)
        softmax(x, out)
        torch.testing.assert_close(out, torch.softmax(x, dim=1), rtol=1e-5, atol=1e-9)
        print(f"softmax, {shape} on {device}: matches torch")


if __name__ == "__main__":
    main()
