"""A 1024^3 fp16 matrix product with fixed blocks, summed in fp32."""

import torch
import triton
import triton.language as tl


@triton.jit
def gemm_kernel(
    a_ptr, b_ptr, c_ptr, m, n, k,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        a = tl.load(a_ptr + rows * k + depth[None, :], (rows < m) & (depth[None, :] < k), 0.0)
        b = tl.load(b_ptr + depth[:, None] * n + columns, (depth[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * n + columns, total, (rows < m) & (columns < n))


def gemm(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    (m, k), n = a.shape, b.shape[1]
    grid = triton.cdiv(m, 128), triton.cdiv(n, 256)
    gemm_kernel[grid](a, b, c, m, n, k, BLOCK_M=128, BLOCK_N=256, BLOCK_K=64, num_warps=8)


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    a, b = torch.randn(2, 1024, 1024, device=device, dtype=torch.float16)
    c = torch.full_like(a, torch.nan)
    gemm(a, b, c)
    expected = a.cpu().double() @ b.cpu().double()
    torch.testing.assert_close(c.cpu().double(), expected, rtol=1e-3, atol=1e-3)
    print(f"gemm, 1024 x 1024 x 1024 {a.dtype} on {device}: matches torch")


if __name__ == "__main__":
    main()
