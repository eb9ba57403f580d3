"""Runs the self-test. This process never touches the device, so it outlives whatever that does."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from flagtree import BackendError, vendor_tools
from flagtree._selftest import report
from flagtree._selftest.journal import FAULTS, RUNNING, Case
from flagtree._selftest.supervisor import Supervisor

_CASES = "--pyargs", "flagtree._selftest.benchmark", "flagtree.conformance"
_DEFAULT_SEEDS = "0:20"
_PROGRESS_SECONDS = 10
_DOCTOR_SECONDS = 300


class _Selftest:
    def __init__(self, folder: str, output: Path, seconds: float) -> None:
        self._folder, self._output = folder, output
        self._supervisor = Supervisor(Path(folder), seconds, self._show_progress)
        self._doctor, self._shown_at = "", time.monotonic()

    def run(self, selection: str) -> int:
        # A path that cannot be written must show now, and not after all the work.
        self._save("it was killed")
        try:
            problem = self._run_doctor() or self._supervisor.run([*_CASES, "-k", selection])
        except KeyboardInterrupt:
            problem = "it was interrupted"
        cases = self._save(problem)
        for name, case in cases.items():
            if case.state in FAULTS:
                print(f"{case.state}: {name}")
        if problem:
            print(f"It ended early: {problem}")
        where = " in a simulation on the host" * report.is_simulated(cases)
        print(f"{report.summarize(cases)}{where}. The report is in {self._output}")
        return int(bool(problem) or any(case.state in FAULTS for case in cases.values()))

    def _run_doctor(self) -> str:
        command = [sys.executable, "-m", "flagtree", "doctor"]
        found = vendor_tools.run(command, self._folder, "FLAGTREE_DOCTOR_TIMEOUT", _DOCTOR_SECONDS)
        self._doctor = found.output
        return "" if found.status == 0 else f"flagtree doctor {found.failure}:\n{found.output}"

    def _save(self, problem: str) -> dict[str, Case]:
        cases = self._supervisor.journal.read()
        problem += "".join(f" during {name}" for name, c in cases.items() if c.state == RUNNING)
        text = report.render(cases, self._doctor, problem)
        self._output.write_text(text, encoding="utf-8", errors="replace")
        return cases

    def _show_progress(self) -> None:
        """Also saves the report, since a faulty device can take its host down."""
        if time.monotonic() - self._shown_at >= _PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            cases = self._save("it was killed")
            print(f"flagtree selftest: {report.summarize(cases)}", file=sys.stderr)


def selftest(output: Path, seconds: float, selection: str) -> int:
    if not seconds > 0:
        raise BackendError(f"--timeout must be a positive number of seconds, not {seconds:g}")
    if missing := [name for name in ("numpy", "pytest", "torch") if not find_spec(name)]:
        needs = " ".join(missing)
        raise BackendError(f"the self-test needs more packages. Remedy: pip install {needs}")
    os.environ.setdefault("FLAGTREE_SEEDS", _DEFAULT_SEEDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return _Selftest(folder, output, seconds).run(selection)
