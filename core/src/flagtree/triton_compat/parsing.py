"""Reads Triton's IR from text."""

from importlib import import_module
from typing import Any


def parse_ttir(text: str, like: Any) -> Any:
    """A Triton module made from `text`, in the context of the module `like`."""
    import tempfile

    with tempfile.NamedTemporaryFile("w", suffix=".ttir", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        module = import_module("triton._C.libtriton").ir.parse_mlir_module(file.name, like.context)
    module.context = like.context
    return module
