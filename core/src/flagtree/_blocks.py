"""The calls of `flagtree.use` that are in force, of all threads. The newest wins."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from flagtree import triton_compat
from flagtree.triton_compat import switching


@dataclass(eq=False)
class _Block:
    backend: str | None
    thread: threading.Thread | None
    #: What would end the block, while the program still has it.
    find_ending: Callable[[], object]
    #: The driver that was active when the next block began.
    driver: object = None

    def is_bare(self) -> bool:
        """Whether this thread called `use` without `with`."""
        return self.thread is threading.current_thread() and self.find_ending() is None


#: The first stands for the default backend, and never ends.
_open = [_Block(None, None, object)]


def get_backend() -> str | None:
    """The backend that is in the default's place."""
    return None if switching.is_making_default.get() else _open[-1].backend


def begin(backend: str, driver: object) -> ExitStack:
    def ending() -> None:
        _end(block)

    block, restore = _Block(backend, threading.current_thread(), weakref.ref(ending)), ExitStack()
    with switching.lock:
        # Of two bare calls in a row, the older can never come back.
        if _open[-1].is_bare() and _open[-2].is_bare():
            del _open[-2]
        newest = _open[-1]
        _open.append(block)
        newest.driver = triton_compat.swap_active_driver(driver)
    restore.callback(ending)
    return restore


def _end(block: _Block) -> None:
    with switching.lock:
        # The garbage collector makes a block look bare just before it closes its generator.
        if block not in _open:
            return
        newest = _open[-1]
        # A bare call inside a block lasts as long as the block.
        for each in [block, *filter(_Block.is_bare, _open[_open.index(block) + 1 :])]:
            _open.remove(each)
        if _open[-1] is not newest:
            triton_compat.swap_active_driver(_open[-1].driver)
