"""What Triton's `triton.backends` entry point imports.

Triton insists on one compiler and one driver here. They are placeholders, which
leave its table of backends when the plugins enter it.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from flagtree import _environment, triton_compat

if TYPE_CHECKING:
    from collections.abc import Iterable

    from flagtree.plugin import Plugin
    from flagtree.triton_compat.requests import Answerer


class _Core:
    """Imports each part when it is first needed, so that `import triton` loads none."""

    def load_backends(self) -> dict[str, tuple[type, type]]:
        from flagtree import _selection

        return _selection.backend_classes()

    def load_plugins(self) -> Iterable[Plugin]:
        from flagtree import _registry

        return _registry.working().values()

    def may_be_stock(self) -> bool:
        from flagtree import _selection

        return _selection.may_be_stock()

    def start_tools(self) -> None:
        for tool in _environment.list_active_tools():
            import_module(f"flagtree._{tool}.recorder").install()

    def find_bundle(self) -> Answerer | None:
        if "bundle" in _environment.list_active_tools():
            from flagtree._bundle import recording

            return recording.Recorder()
        if not _environment.requested_bundle():
            return None
        from flagtree._bundle import server

        return server.Server(_environment.requested_bundle())


triton_compat.install(_Core())
