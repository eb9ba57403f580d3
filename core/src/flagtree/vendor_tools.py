"""For plugins that run a vendor's programs."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from flagtree import BackendError


@dataclass(frozen=True)
class Outcome:
    #: None if the time limit ended the program.
    status: int | None
    #: Of both streams.
    output: str
    #: What became of a program that failed, to follow its name.
    failure: str


def _kill(process: subprocess.Popen[str]) -> bool:
    """Ends the program with its children. False for one that runs under `sudo`."""
    try:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
    except PermissionError:
        return False
    # Leaving this block closes the pipe and waits.
    with process:
        return True


def run(
    command: Sequence[str], folder: str, limit_variable: str, default_seconds: float
) -> Outcome:
    """Runs in `folder`, which also takes temporary files, for as long as the variable allows."""
    given = os.environ.get(limit_variable, "").strip()
    if given and not re.fullmatch(r"\d+(\.\d*)?", given):
        raise BackendError(f"{limit_variable} must be a number of seconds, not {given!r}")
    seconds = float(given or default_seconds)
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | {"TMPDIR": folder}, stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", start_new_session=True,
    )  # fmt: skip
    try:
        output, _ = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        left = "" if _kill(process) else f", and only root can end its process {process.pid}"
        return Outcome(None, "", f"did not end within {seconds:g} s ({limit_variable}){left}")
    except BaseException:
        _kill(process)
        raise
    status = process.returncode
    return Outcome(
        status, output, f"crashed ({signal.strsignal(-status)})" if status < 0 else "failed"
    )
