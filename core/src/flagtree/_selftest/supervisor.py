"""Runs pytest's cases in another process, and replaces that process when it crashes or hangs."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from flagtree._selftest.journal import RUNNING, WAITING, Case, Journal

_POLL_SECONDS = 0.1
#: The time that a process has to print its stack, and to end once it is killed.
_GRACE_SECONDS = 2
#: Importing torch and a vendor's runtime may take this long, whatever a case may take.
_START_SECONDS = 120
_MOST_LOSSES_IN_A_ROW = 5
_LOG_LINES = 60


class Supervisor:
    def __init__(self, folder: Path, seconds: float, on_progress: Callable[[], None]) -> None:
        self.journal = Journal(folder / "journal")
        self._folder, self._seconds, self._on_progress = folder, seconds, on_progress

    def run(self, arguments: Sequence[str]) -> str:
        """Returns why it has ended early, if it has."""
        before = 0
        while True:
            loss = self._run_once(arguments)
            for name, case in self.journal.read().items():
                if case.state == RUNNING:
                    self.journal.write(name, Case(loss.state, loss.detail, case.properties))
            states = [case.state for case in self.journal.read().values()]
            done = [state for state in states if state != WAITING]
            if len(done) == before:
                return f"no further case could be started:\n{loss.detail}"
            if len(done) == len(states):
                return ""
            before, last = len(done), done[-_MOST_LOSSES_IN_A_ROW:]
            if last.count("crashed") + last.count("hung") == _MOST_LOSSES_IN_A_ROW:
                return f"{len(last)} cases in a row crashed or hung, so the device may need a reset"

    def _run_once(self, arguments: Sequence[str]) -> Case:
        """Returns the outcome of the case that was running at the end, if there is one."""
        command = [
            sys.executable, "-m", "flagtree._selftest.worker", str(self.journal.path),
            "-qq", "--capture=no", "--tb=short", "-rN", "-pno:cacheprovider", "-c", os.devnull,
            f"-ofaulthandler_timeout={self._seconds}", *arguments,
        ]  # fmt: skip
        settings = {
            "PYTEST_ADDOPTS": "",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "TRITON_CACHE_DIR": str(self._folder / "cache"),
        }
        log = self._folder / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, cwd=self._folder, env=os.environ | settings, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            )  # fmt: skip
        try:
            status = self._watch(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            # A process that waits in a driver may never end.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
        # Most of a stack's frames are pytest's own.
        lines = [line for line in lines if "/_pytest/" not in line and "/pluggy/" not in line]
        tail = "\n".join(lines[-_LOG_LINES:])
        if status is None:
            return Case("hung", f"It did not end within {self._seconds:g} s.\n{tail}")
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        return Case("crashed", f"The process ended with {cause}.\n{tail}")

    def _watch(self, process: subprocess.Popen[bytes]) -> int | None:
        """None if the journal has stopped growing."""
        size = self.journal.path.stat().st_size
        deadline = time.monotonic() + max(self._seconds, _START_SECONDS)
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            if (grown := self.journal.path.stat().st_size) > size:
                size, deadline = grown, time.monotonic() + self._seconds + _GRACE_SECONDS
                self._on_progress()
        return process.returncode
