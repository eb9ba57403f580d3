"""Cases for pytest that check a kernel against torch, and then record the times of both."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import pytest
import torch
import triton
import triton.language as tl

import flagtree
from flagtree import _registry, _selection

_ROUNDS, _ROUND_SECONDS = 5, 0.05
_Record = Callable[[str, object], None]


@triton.jit  # type: ignore[untyped-decorator]
def _add(x_ptr: tl.tensor, y_ptr: tl.tensor, out_ptr: tl.tensor, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets) + tl.load(y_ptr + offsets))


@triton.jit  # type: ignore[untyped-decorator]
def _softmax(x_ptr: tl.tensor, out_ptr: tl.tensor, COLUMNS: tl.constexpr) -> None:
    offsets = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    x = tl.load(x_ptr + offsets).to(tl.float32)
    weights = tl.exp(x - tl.max(x))
    tl.store(out_ptr + offsets, weights / tl.sum(weights))


@triton.jit  # type: ignore[untyped-decorator]
def _matmul(
    x_ptr: tl.tensor, y_ptr: tl.tensor, out_ptr: tl.tensor, SIZE: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    lanes = tl.arange(0, BLOCK)
    rows = tl.program_id(0) * BLOCK + lanes[:, None]
    columns = tl.program_id(1) * BLOCK + lanes[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, SIZE, BLOCK):
        x = tl.load(x_ptr + rows * SIZE + start + lanes[None, :])
        y = tl.load(y_ptr + (start + lanes[:, None]) * SIZE + columns)
        total = tl.dot(x, y, total)
    tl.store(out_ptr + rows * SIZE + columns, total)


class _Bench:
    def __init__(self, record: _Record) -> None:
        backend = _selection.choose().backend or ""
        plugin = _registry.working().get(backend)
        self._record, self._device = record, flagtree.device()
        self._is_simulated = _selection.probe(backend).is_simulated
        self._is_host = bool(plugin and not plugin.is_accelerator)

    def choose_size(self) -> int:
        return 128 if self._is_simulated else 1024 if self._is_host else 4096

    def make_tensors(self, inputs: int, *shape: int) -> list[Any]:
        """Random inputs, and then a poisoned output."""
        dtype = torch.float32 if self._is_host else torch.float16
        self._record("data", f"{' x '.join(map(str, shape))} {str(dtype).removeprefix('torch.')}")
        torch.manual_seed(0)
        tensors = [*(torch.randn(shape) for _ in range(inputs)), torch.full(shape, torch.nan)]
        return [tensor.to(self._device.torch, dtype) for tensor in tensors]

    def compare(self, launch: Callable[[], object], out: Any, peer: Callable[[], Any]) -> None:
        launch()
        expected = peer().cpu()
        margin = 1e-2 * expected.float().abs().mean().item()
        torch.testing.assert_close(out.cpu(), expected, rtol=2e-2, atol=margin)
        if not self._is_simulated:
            self._record("microseconds", [self._measure(launch), self._measure(peer)])

    def _time(self, call: Callable[[], object], count: int) -> float:
        self._device.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        self._device.synchronize()
        return (time.perf_counter() - start) / count

    def _measure(self, call: Callable[[], object]) -> float:
        count = max(1, int(_ROUND_SECONDS / self._time(call, 3)))
        return 1e6 * statistics.median(self._time(call, count) for _ in range(_ROUNDS))


@pytest.fixture
def bench(record_property: _Record) -> _Bench:
    return _Bench(record_property)


def test_launch(bench: _Bench) -> None:
    x, y, out = bench.make_tensors(2, 128)
    bench.compare(lambda: _add[(1,)](x, y, out, 128), out, lambda: x + y)


def test_add(bench: _Bench) -> None:
    size = bench.choose_size()
    x, y, out = bench.make_tensors(2, size, size)
    bench.compare(lambda: _add[(size * size // 2048,)](x, y, out, 2048), out, lambda: x + y)


def test_softmax(bench: _Bench) -> None:
    size = bench.choose_size()
    x, out = bench.make_tensors(1, size, size)
    bench.compare(lambda: _softmax[(size,)](x, out, size), out, lambda: x.softmax(1))


def test_matmul(bench: _Bench) -> None:
    size = bench.choose_size()
    x, y, out = bench.make_tensors(2, size, size)
    bench.compare(lambda: _matmul[(size // 64,) * 2](x, y, out, size, 64), out, lambda: x @ y)
