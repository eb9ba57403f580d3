"""Runs a benchmark's own script in new processes: to record a bundle, and to be served from it."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SERVED = {"FLAGTREE_ON_MISS": "error", "TRITON_CACHE_DIR": "/dev/null/cache"}
_RECORDED_SIZE, _RUNS = 64, 5
_OTHER_SIZES = 1, 2, 3, 5, 7, 8, 15, 16, 17, 31, 33, 48, 63, 65, 100, 127, 128, 250, 511, 512


@dataclass(frozen=True)
class Program:
    """The script checks its results, and prints a list of seconds as JSON."""

    script: str
    backend: str
    processes_at_once: int = 1

    def run(
        self, *arguments: object, wrapper: tuple[object, ...] = (), **settings: object
    ) -> list[float]:
        environment = os.environ | {"FLAGTREE_BACKEND": self.backend, "PYTHONWARNINGS": "ignore"}
        environment |= {name: str(value) for name, value in settings.items()}
        command = map(str, [*wrapper, sys.executable, self.script, *arguments])
        return list(json.loads(subprocess.check_output(list(command), env=environment)))

    def record(self, bundle: Path, *arguments: object, **settings: object) -> None:
        wrapper = sys.executable, "-m", "flagtree", "bundle", "record", bundle, "--"
        self.run(*arguments, wrapper=wrapper, **settings)

    def repeat(
        self, *arguments: object, empty: Path | None = None, **settings: object
    ) -> list[float]:
        """The medians. With `empty`, each process gets a new cache in that folder."""

        def run_once(_: int) -> list[float]:
            fresh = {"TRITON_CACHE_DIR": tempfile.mkdtemp(dir=empty)} if empty else {}
            return self.run(*arguments, **settings | fresh)

        with ThreadPoolExecutor(self.processes_at_once) as pool:
            runs = list(pool.map(run_once, range(_RUNS)))
        return list(map(statistics.median, zip(*runs, strict=True)))

    def compare_first_steps(self, folder: Path, *arguments: object) -> dict[str, list[float]]:
        """Sizes follow `arguments`. One is recorded, and the others are served before timing."""
        warm, step = {"TRITON_CACHE_DIR": folder / "cache"}, (*arguments, _RECORDED_SIZE)
        self.record(folder / "recorded", *step, **warm)
        bundle = shutil.move(folder / "recorded", folder / "moved")
        subprocess.run(["chmod", "-R", "a-w", bundle], check=True)
        self.run(*arguments, *_OTHER_SIZES, FLAGTREE_BUNDLE=bundle, **SERVED)
        print(f"{len(_OTHER_SIZES)} other sizes match torch, with no compilation and no timing.\n")
        return {
            "an empty cache": self.repeat(*step, empty=folder),
            "a warm cache": self.repeat(*step, **warm),
            "a bundle": self.repeat(*step, FLAGTREE_BUNDLE=bundle, **SERVED),
        }
