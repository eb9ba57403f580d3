"""A call that can be timed and checked, and how it is built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

import torch
import torch.nn.functional as F

Results = torch.Tensor | Sequence[torch.Tensor]
#: Applied to each size that a small problem may cut down.
Shrink = Callable[[int], int]

_TILE_ROWS, _TILE_COLUMNS = 8, 64
_POISONED_BYTES = 2 << 30


@dataclass(frozen=True)
class Case:
    #: Only calls the library, so that it can be timed. Returns the results.
    run: Callable[[], Results]
    reference: Callable[[], Results]
    #: The outputs and scratch buffers that the library is handed.
    buffers: Sequence[torch.Tensor] = ()
    #: If `run` overwrites its inputs: the same call, on new copies of random ones.
    run_afresh: Callable[[], Results] | None = None
    #: For the relative L2 error of each tile.
    tolerance: float = 2e-2

    def check(self) -> None:
        # Tuning leaves the results of every configuration, and later launches may take another way.
        device = _as_list(self.run())[0].device
        with device:
            references = _as_list(self.reference())
        for buffer in self.buffers:
            buffer.fill_(torch.nan)
        _poison_free_memory(device)
        results = _as_list((self.run_afresh or self.run)())
        for index, (result, expected) in enumerate(zip(results, references, strict=True)):
            compare(result.detach(), expected.detach(), self.tolerance, f"result {index}")
        del results, references, result, expected
        torch.cuda.empty_cache()


def _as_list(results: Results) -> list[torch.Tensor]:
    return [results] if isinstance(results, torch.Tensor) else list(results)


def _poison_free_memory(device: torch.device) -> None:
    """Leaves NaN, in every floating type, in the blocks that torch will hand out next."""
    if device.type != "cuda":
        return
    torch.cuda.empty_cache()
    holes = [
        block["size"]
        for segment in torch.cuda.memory_snapshot()
        for block in segment["blocks"]
        if block["state"] == "inactive"
    ]
    # Requests of up to 1 MiB have a pool of their own. All blocks are held until the last is full.
    pieces = [piece for hole in holes for piece in ([hole] if hole > 2 << 20 else _halve(hole))]
    sizes = [*sorted(pieces, reverse=True), *[1 << 20] * 8, _POISONED_BYTES]
    held = [torch.full((size,), 0xFF, dtype=torch.uint8, device=device) for size in sizes]
    held.clear()


def _halve(size: int) -> list[int]:
    return [size] if size <= 1 << 20 else [1 << 20, size - (1 << 20)]


def _tile_norms(rows: torch.Tensor) -> torch.Tensor:
    padded = F.pad(rows, (0, -rows.shape[1] % _TILE_COLUMNS, 0, -len(rows) % _TILE_ROWS))
    tiles = padded.unflatten(1, (-1, _TILE_COLUMNS)).unflatten(0, (-1, _TILE_ROWS))
    return torch.linalg.vector_norm(tiles, dim=(1, 3))


def compare(result: torch.Tensor, expected: torch.Tensor, tolerance: float, subject: str) -> None:
    """Tile by tile: one element is too noisy, and a long row would hide a wrong tile."""
    if result.shape != expected.shape:
        raise AssertionError(f"{subject} has shape {result.shape}, not {expected.shape}")
    if not result.is_floating_point():
        if wrong := int((result != expected).sum()):
            raise AssertionError(f"{subject} is wrong in {wrong} of {result.numel()} elements")
        return
    result, expected = (torch.atleast_2d(each).flatten(0, -2) for each in (result, expected))
    errors = _tile_norms((result.float() - expected).masked_fill_(result == expected, 0))
    sizes = _tile_norms(expected.nan_to_num(posinf=0, neginf=0))
    # A tile whose terms cancel keeps their rounding errors.
    relative = errors / (sizes + 0.1 * sizes.median() + 1e-30)
    if len(wrong := (~(relative <= tolerance)).nonzero()):
        row, column = wrong[0].tolist()
        raise AssertionError(
            f"{subject} is wrong in {len(wrong)} of {relative.numel()} tiles; the one at row "
            f"{row * _TILE_ROWS}, column {column * _TILE_COLUMNS} is off by "
            f"{relative[row, column]:.1%}"
        )


def _shrink(size: int) -> int:
    """The remainder by 128 stays, and with it the edges and Triton's specialisation."""
    return size if size < 384 else 256 + size % 128


@dataclass(frozen=True)
class Builder:
    #: The dotted name of a function that takes a `Shrink` and then `arguments`.
    function: str
    arguments: tuple[object, ...] = ()

    def __call__(self, device: str = "cuda", small: bool = False) -> Case:
        """Has the same data every time. Small problems are for trying a case without a GPU."""
        module, _, name = self.function.rpartition(".")
        make = getattr(import_module(module), name)
        torch.manual_seed(0)
        with torch.device(device):
            return make(_shrink if small else int, *self.arguments)
