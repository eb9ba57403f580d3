from collections.abc import Callable
from typing import Any

def lower(text: str, pipeline: str, /) -> tuple[str, str]: ...
def lower_to_source(text: str, pipeline: str, /) -> tuple[str, str]: ...

class Launcher:
    def __init__(
        self,
        signature: dict[Any, Any],
        run: Callable[[Any, list[int], list[int], dict[int, Any]], None],
        /,
    ) -> None: ...
    def __call__(self, *call: Any) -> None: ...
