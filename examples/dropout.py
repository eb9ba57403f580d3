"""Dropout that stores no mask: a seed and an element's position decide its fate."""

import torch
import triton
import triton.language as tl


@triton.heuristics({"BLOCK": lambda args: min(triton.next_power_of_2(args["size"]), 1024)})
@triton.jit
def dropout_kernel(x_ptr, out_ptr, size, probability, seed, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < size
    x = tl.load(x_ptr + offsets, mask=inside)
    keep = tl.rand(seed, offsets) >= probability
    tl.store(out_ptr + offsets, tl.where(keep, x / (1 - probability), 0.0), mask=inside)


def dropout(x: torch.Tensor, out: torch.Tensor, probability: float, seed: int) -> None:
    size = x.numel()
    dropout_kernel[lambda config: (triton.cdiv(size, config["BLOCK"]),)](
        x, out, size, probability, seed
    )


def reference_uniform(seed: int, size: int) -> torch.Tensor:
    """What `tl.rand` gives, in torch: the first word of Philox 4x32 with 10 rounds."""
    word = 2**32 - 1
    zeros = torch.zeros(size, dtype=torch.int64)
    state, keys = [torch.arange(size), zeros, zeros, zeros], [seed & word, seed >> 32]
    for _ in range(10):
        first, second = state[0] * 0xD2511F53, state[2] * 0xCD9E8D57
        state = [
            (second >> 32) ^ state[1] ^ keys[0],
            second,
            (first >> 32) ^ state[3] ^ keys[1],
            first,
        ]
        state = [part & word for part in state]
        keys = [(keys[0] + 0x9E3779B9) & word, (keys[1] + 0xBB67AE85) & word]
    return torch.minimum(state[0], word - state[0]).float() * 4.6566127342e-10


def main() -> None:
    device = triton.runtime.driver.active.get_active_torch_device()
    for size, seed in ((65536, 123), (50_003, 2**40 + 7)):
        x = torch.randn(size, device=device)
        out = torch.full_like(x, torch.nan)
        dropout(x, out, 0.25, seed)
        keep = reference_uniform(seed, size).to(device) >= 0.25
        torch.testing.assert_close(out, torch.where(keep, x / 0.75, 0))
        print(f"dropout, {size} elements on {device}: matches torch")


if __name__ == "__main__":
    main()
