"""Every file with a Triton kernel in the folder FLAGTREE_KERNEL_FOLDER must import."""

import importlib
import os
import re
from pathlib import Path

import pytest

FOLDER = Path(os.environ["FLAGTREE_KERNEL_FOLDER"]).resolve()
ROOT = max(map(Path, filter(FOLDER.is_relative_to, os.environ["PYTHONPATH"].split(":"))))
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(FOLDER.rglob("*.py"))
    if re.search(r"^\s*@triton\.jit", path.read_text(encoding="utf-8"), re.M)
]


@pytest.mark.parametrize("module", MODULES)
def test_import(module):
    assert Path(importlib.import_module(module).__file__).is_relative_to(FOLDER)
