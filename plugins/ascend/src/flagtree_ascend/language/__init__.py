"""The language of Huawei's fork of Triton, triton-ascend, on the stock front end.

It only accepts more than stock Triton does: a kernel that stock compiles gets the same TTIR. All
that it adds becomes stock operations, so every backend that takes tile IR runs it.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from flagtree import triton_compat
from flagtree.plugin import Language

#: The front end is no public interface of Triton's, and a newer core may admit a newer one.
_NEWEST_RELEASE = (3, 9)

_MODULES = {
    "language.extra.ascend.libdevice": "libdevice",
    "language.extra.cann.libdevice": "libdevice",
    "language.extra.cann.extension": "extension",
    "experimental.tle.language.dsa": "dsa",
    "_C.libtriton.ascend": "backend",
    "backends.ascend.compiler": "backend",
    "backends.ascend.driver": "backend",
    "backends.ascend.utils": "backend",
    "runtime.libentry": "backend",
    "tools.get_ascend_devices": "backend",
}
#: The fork's 3.2 releases have these in `triton.language` itself.
_OLDER_NAMES = """compile_hint extract_slice get_element insert_slice multibuffer parallel
sync_block_all sync_block_set sync_block_wait"""
_NAMES = {
    **{f"language.{name}": f"extension:{name}" for name in _OLDER_NAMES.split()},
    **{f"language.math.{name}": f"libdevice:{name}" for name in ("tanh", "rint", "cdiv")},
    "compiler.errors.MLIRCompilationError": "backend:MLIRCompilationError",
}


def _extend(generator: Any) -> None:
    from flagtree_ascend.language import generator as ours

    ours.take_over(generator)


def describe() -> Language | None:
    if triton_compat.release() > _NEWEST_RELEASE:
        return None
    names = {f"triton.{new}": f"{__name__}.{ours}" for new, ours in (_MODULES | _NAMES).items()}
    # Triton 3.9 no longer exports it.
    names["triton.language.advance"] = "triton.language.core:advance"
    return Language(names=names, extend=_extend, source=Path(__file__).parent)
