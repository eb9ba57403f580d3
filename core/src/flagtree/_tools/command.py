"""Runs the command that a tool wraps."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flagtree import BackendError, _selection
from flagtree._environment import name_variable
from flagtree._tools import folder, targets

_PROGRESS_SECONDS = 2
#: torch.compile's own launcher passes Triton by, and its workers return kernels without source.
_INDUCTOR_SETTINGS = {
    "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


@dataclass(frozen=True)
class Outcome:
    status: int
    #: What went wrong besides kernels.
    problems: list[str]
    #: What the processes saved.
    found: list[Any]
    notes: list[Any]


@dataclass(frozen=True)
class Tool:
    name: str
    #: What happens to a kernel, such as "checked".
    participle: str

    def run(
        self, command: Sequence[str], given_targets: Sequence[str] | None, is_json: bool
    ) -> Outcome:
        """With `is_json`, standard output is left to the report."""
        if _selection.is_off():
            raise BackendError(f"no kernel can be {self.participle}: {_selection.why_off()}")
        names = [] if given_targets is None else targets.read(given_targets)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
            status = self._wait_for(command, names, Path(path), is_json)
            finished, begun = folder.count(Path(path))
            found, notes = list(folder.load_all(Path(path))), folder.load_notes(Path(path))
        problems = [f"the command ended with status {status}"] * bool(status)
        problems += ["the command launched no Triton kernel"] * (not begun)
        if finished < begun:
            problems.append(f"a process ended while a kernel was being {self.participle}")
        return Outcome(status, problems, found, notes)

    def _wait_for(self, command: Sequence[str], names: list[str], path: Path, is_json: bool) -> int:
        settings = _INDUCTOR_SETTINGS | {
            name_variable(self.name, "FOLDER"): str(path),
            name_variable(self.name, "TARGETS"): ",".join(names),
        }
        output, shown = sys.stderr if is_json else None, 0
        with subprocess.Popen(command, env=os.environ | settings, stdout=output) as process:
            signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            while process.returncode is None:
                # Ctrl-C reaches the command too, and what has been found is still reported.
                with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(_PROGRESS_SECONDS)
                if (count := folder.count(path)[0]) > shown:
                    shown = count
                    progress = f"flagtree {self.name}: distinct launches so far: {count}"
                    print(progress, file=sys.stderr)
        return process.returncode
