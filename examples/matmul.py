"""An autotuned matrix product, written for a GPU."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 64}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 64, "BLOCK_K": 32}, num_warps=4, num_stages=4),
        triton.Config({"BLOCK_M": 32, "BLOCK_N": 64, "BLOCK_K": 32}, num_warps=2, num_stages=4),
    ],
    key=["m", "n", "k"],
)
@triton.jit
def matmul_kernel(
    a_ptr, b_ptr, c_ptr, m, n, k,
    a_row_stride, a_column_stride, b_row_stride, b_column_stride, c_row_stride, c_column_stride,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs work on neighbouring blocks, and so share cached operands.
    block_rows, block_columns = tl.cdiv(m, BLOCK_M), tl.cdiv(n, BLOCK_N)
    block_row, block_column = tl.swizzle2d(
        tl.program_id(0) // block_columns, tl.program_id(0) % block_columns,
        block_rows, block_columns, 8,
    )  # fmt: skip
    rows = block_row * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = block_column * BLOCK_N + tl.arange(0, BLOCK_N)
    depth = tl.arange(0, BLOCK_K)

    # Rows and columns past the edge wrap around, so only the depth needs a mask.
    a_ptrs = a_ptr + (rows % m)[:, None] * a_row_stride + depth[None, :] * a_column_stride
    b_ptrs = b_ptr + depth[:, None] * b_row_stride + (columns % n)[None, :] * b_column_stride
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        a = tl.load(a_ptrs, mask=depth[None, :] < k - start, other=0.0)
        b = tl.load(b_ptrs, mask=depth[:, None] < k - start, other=0.0)
        total = tl.dot(a, b, total, input_precision="ieee")
        a_ptrs += BLOCK_K * a_column_stride
        b_ptrs += BLOCK_K * b_row_stride

    c_ptrs = c_ptr + rows[:, None] * c_row_stride + columns[None, :] * c_column_stride
    tl.store(c_ptrs, total, mask=(rows[:, None] < m) & (columns[None, :] < n))


def matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    (m, k), n = a.shape, b.shape[1]

    def grid(config: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(m, config["BLOCK_M"]) * triton.cdiv(n, config["BLOCK_N"]),)

    matmul_kernel[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), *c.stride())


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for dtype, tolerance in ((torch.float32, 1e-4), (torch.float16, 2e-3)):
        for m, n, k in ((256, 256, 256), (201, 133, 99)):
            a = torch.randn(m, k, device=device, dtype=dtype)
            b = torch.randn(k, n, device=device, dtype=dtype)
            c = a.new_empty(m, n)
            matmul(a, b, c)  # Tuning runs every configuration, so check the chosen one afresh.
            matmul(a, b, c.fill_(torch.nan))
            expected = a.double() @ b.double()
            torch.testing.assert_close(c.double(), expected, rtol=tolerance, atol=tolerance)
            print(f"matmul, {m} x {n} x {k} {dtype} on {device}: matches torch")


if __name__ == "__main__":
    main()
