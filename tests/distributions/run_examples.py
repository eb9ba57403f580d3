"""Runs the examples that are named, or all of them, in one process: starting one can be slow."""

import runpy
import sys
from pathlib import Path

for example in sorted((Path(__file__).parents[2] / "examples").glob("*.py")):
    if example.stem in (sys.argv[1:] or [example.stem]):
        runpy.run_path(str(example), run_name="__main__")
