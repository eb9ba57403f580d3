"""Layer normalisation, forward and backward."""

import torch
import triton
import triton.language as tl

ROWS_PER_PROGRAM = 32


@triton.jit
def forward_kernel(
    x_ptr, weight_ptr, bias_ptr, y_ptr, mean_ptr, rstd_ptr, width, eps, BLOCK: tl.constexpr
):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=inside, other=0.0)
    mean = tl.sum(x, axis=0) / width
    centred = tl.where(inside, x - mean, 0.0)
    rstd = 1 / tl.sqrt(tl.sum(centred * centred, axis=0) / width + eps)
    tl.store(mean_ptr + row, mean)
    tl.store(rstd_ptr + row, rstd)
    weight = tl.load(weight_ptr + columns, mask=inside)
    bias = tl.load(bias_ptr + columns, mask=inside)
    tl.store(y_ptr + row * width + columns, centred * rstd * weight + bias, mask=inside)


@triton.jit
def backward_kernel(
    dy_ptr, x_ptr, weight_ptr, mean_ptr, rstd_ptr, dx_ptr, dweight_ptr, dbias_ptr, rows, width,
    ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Each program sums its own rows' parameter gradients, then adds them to the totals."""
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    weight = tl.load(weight_ptr + columns, mask=inside, other=0.0)
    dweight = tl.zeros((BLOCK,), tl.float32)
    dbias = tl.zeros((BLOCK,), tl.float32)
    first = tl.program_id(0) * ROWS
    for row in range(first, tl.minimum(first + ROWS, rows)):
        offsets = row * width + columns
        dy = tl.load(dy_ptr + offsets, mask=inside, other=0.0)
        x = tl.load(x_ptr + offsets, mask=inside, other=0.0)
        rstd = tl.load(rstd_ptr + row)
        normal = (x - tl.load(mean_ptr + row)) * rstd
        dnormal = dy * weight
        correction = normal * tl.sum(dnormal * normal, axis=0) + tl.sum(dnormal, axis=0)
        tl.store(dx_ptr + offsets, (dnormal - correction / width) * rstd, mask=inside)
        dweight += dy * normal
        dbias += dy
    tl.atomic_add(dweight_ptr + columns, dweight, mask=inside, sem="relaxed")
    tl.atomic_add(dbias_ptr + columns, dbias, mask=inside, sem="relaxed")


def forward(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, y: torch.Tensor, eps: float = 1e-5
) -> tuple[torch.Tensor, torch.Tensor]:
    """Writes `y`. Returns each row's mean and reciprocal deviation, for `backward`."""
    rows, width = x.shape
    mean, rstd = x.new_empty(rows), x.new_empty(rows)
    block = triton.next_power_of_2(width)
    forward_kernel[(rows,)](x, weight, bias, y, mean, rstd, width, eps, BLOCK=block)
    return mean, rstd


def backward(
    dy: torch.Tensor,
    x: torch.Tensor,
    weight: torch.Tensor,
    statistics: tuple[torch.Tensor, torch.Tensor],
    dx: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Writes `dx`. Returns the gradients of the weight and the bias."""
    rows, width = x.shape
    dweight, dbias = torch.zeros_like(weight), torch.zeros_like(weight)
    backward_kernel[(triton.cdiv(rows, ROWS_PER_PROGRAM),)](
        dy, x, weight, *statistics, dx, dweight, dbias, rows, width,
        ROWS=ROWS_PER_PROGRAM, BLOCK=triton.next_power_of_2(width),
    )  # fmt: skip
    return dweight, dbias


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for rows, width in ((256, 1024), (131, 777)):
        x = torch.randn(rows, width, device=device, requires_grad=True)
        weight, bias = (torch.randn(width, device=device, requires_grad=True) for _ in range(2))
        dy = torch.randn_like(x)
        expected = torch.nn.functional.layer_norm(x, (width,), weight, bias)
        gradients = torch.autograd.grad(expected, (x, weight, bias), dy)

        y, dx = torch.full_like(x, torch.nan), torch.full_like(x, torch.nan)
        statistics = forward(x, weight, bias, y)
        torch.testing.assert_close(y, expected)
        found = dx, *backward(dy, x, weight, statistics, dx)
        torch.testing.assert_close(found, gradients, rtol=1e-4, atol=1e-4)
        print(f"layer norm forward and backward, {(rows, width)} on {device}: matches torch")


if __name__ == "__main__":
    main()
