"""What the fork lets a kernel say about cube and vector cores.

Here a program runs in the order of its text, and the compiler divides it between the cores. So
hints are ignored, and what could run in another order under the fork is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import triton.language as tl
from triton.language import core

from flagtree_ascend.language.generator import used

_SCOPE, _WAIT = "scope", "wait"


def _note(what: object) -> set[object]:
    so_far = used.get()
    assert so_far is not None, "the fork's language only runs on backends that take tile IR"
    so_far.add(what)
    if {_SCOPE, _WAIT} <= so_far:
        raise ValueError(
            "sync_block_wait is not supported in a kernel with scope, "
            "as its scopes would have to run side by side"
        )
    return so_far


class scope:
    __triton_builtin__ = True

    def __init__(self, core_mode: Any, _semantic: Any = None, **hints: Any) -> None:
        if core._unwrap_if_constexpr(core_mode) not in ("cube", "vector"):
            raise ValueError(f"core_mode must be 'cube' or 'vector', not {core_mode}")
        _note(_SCOPE)

    def __enter__(self) -> scope:
        return self

    def __exit__(self, *error: object) -> None:
        pass


def _name_event(sender: Any, receiver: Any, event_id: Any) -> tuple[Any, ...]:
    """An event whose number is computed is known by its two cores alone."""
    number = None if isinstance(event_id, tl.tensor) else event_id
    return tuple(map(core._unwrap_if_constexpr, (sender, receiver, number)))


def sync_block_set(
    sender: Any, receiver: Any, event_id: Any, *pipes: Any, _semantic: Any = None, **named: Any
) -> None:
    _note(_name_event(sender, receiver, event_id))


def sync_block_wait(
    sender: Any, receiver: Any, event_id: Any, *pipes: Any, _semantic: Any = None, **named: Any
) -> None:
    if _name_event(sender, receiver, event_id) not in _note(_WAIT):
        raise ValueError("sync_block_wait is only supported after the sync_block_set of its event")
    _semantic.debug_barrier()


def debug_barrier(sync_mode: Any, _semantic: Any = None) -> None:
    _semantic.debug_barrier()


def ignore(*given: Any, _semantic: Any = None, **named: Any) -> None:
    pass


def refuse(name: str, reason: str) -> Callable[..., NoReturn]:
    def refused(*given: Any, _semantic: Any = None, **named: Any) -> NoReturn:
        raise ValueError(f"{name} is not supported: {reason}")

    refused.__name__ = name
    refused.__triton_builtin__ = True  # type: ignore[attr-defined]
    return refused
