"""`flagtree new`: writes a working plugin to start from."""

from __future__ import annotations

import re
from pathlib import Path

from flagtree import BackendError, _registry, triton_compat

_TEMPLATE = Path(__file__).with_name("_template")
_RESERVED = ("core", "cuda", "hip", "off")
_LONGEST_NAME = 40


def write_plugin(given: str) -> Path:
    """Returns the folder, which is new in the current one."""
    name = given.strip().lower()
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"[a-z]([_-]?[a-z0-9])*", name):
        raise BackendError(
            f"a plugin's name has up to {_LONGEST_NAME} letters and digits, begins with a letter, "
            f"and may have - or _ between them: {given!r} will not do"
        )
    if name in (*_RESERVED, *_registry.installed(), *triton_compat.stock_backends()):
        raise BackendError(f"the name {name!r} is taken")
    spellings = {"flagtree_acme": f"flagtree_{name.replace('-', '_')}", "acme": name}

    def rename(text: str) -> str:
        return re.sub("|".join(spellings), lambda found: spellings[found[0]], text)

    folder = Path(f"flagtree-{name}")
    folder.mkdir()
    for path in _TEMPLATE.rglob("*"):
        if path.is_file() and path.suffix != ".pyc":
            target = folder / rename(str(path.relative_to(_TEMPLATE)))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(rename(path.read_text()))
    return folder
