from collections.abc import Callable, Sequence
from typing import Any

ARGUMENTS_BEFORE: dict[str, str]
ARGUMENTS_AFTER: dict[str, str]

def lower(text: str, pipeline: str, /) -> tuple[str, str]: ...
def load_runtime(path: str, /) -> None: ...
def has_task_queue() -> bool: ...
def get_soc_name() -> str: ...
def count_cores(device: int, /) -> tuple[int, int]: ...
def load_binary(name: str, code: bytes, is_mixed: bool, device: int, /) -> int: ...

class Needs:
    def __init__(
        self,
        is_mixed: bool,
        max_blocks: int,
        workspace_bytes: int,
        spill_bytes: int,
        lock_bytes: int,
        written: Sequence[int],
        sharing_blocks: int,
    ) -> None: ...

class Launcher:
    def __init__(
        self,
        signature: dict[Any, Any],
        needs: Needs,
        place: object,
        device: int = 0,
        join_queue: Callable[[int, int], bool] | None = None,
        take_graph_memory: Callable[[int], object] | None = None,
        simulate: Callable[[Any, int, bytes], None] | None = None,
    ) -> None: ...
    def __call__(self, *call: Any) -> None: ...
