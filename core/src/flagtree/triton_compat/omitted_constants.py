"""Lets a compiled kernel be launched without its `tl.constexpr` arguments, as up to Triton 3.2.

Vendors' forks are that old, and FlagGems also does so on any release that it does not know.
"""

from __future__ import annotations

from typing import Any

from triton import compiler

from flagtree.triton_compat.wrapping import wrap

_STOCK_TARGETS = ("cuda", "hip")


def _make_runner(stock: Any, kernel: Any, grid: Any) -> Any:
    runner = stock(kernel, grid)
    if kernel.metadata.target.backend in _STOCK_TARGETS:
        return runner
    parameters = getattr(getattr(kernel.src, "fn", None), "params", ())

    def run(*given: Any, **named: Any) -> Any:
        is_short = len(given) < len(parameters)
        if is_short and len(given) == sum(not each.is_constexpr for each in parameters):
            rest, constants = iter(given), kernel.src.constants
            given = tuple(
                constants.get((each.num,)) if each.is_constexpr else next(rest)
                for each in parameters
            )
        return runner(*given, **named)

    return run


def install() -> None:
    wrap(compiler.CompiledKernel, "__getitem__", _make_runner)
