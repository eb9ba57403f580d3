"""A process of one side, which is replaced if a kernel hangs, crashes it or ruins its context."""

import multiprocessing
import os
import tempfile
import textwrap
import threading
import traceback
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

PATIENCE_SECONDS = 180

_starting = threading.Lock()


class Failure(Exception):
    @property
    def lacks_resources(self) -> bool:
        return str(self).startswith("OutOfResources")


def _serve(connection: Connection, lock: Path) -> None:
    worker = import_module("sides.worker")
    worker.start(lock)
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((getattr(worker, function)(*arguments), None, True))
        except Exception as error:
            traceback.print_exc(limit=-3)
            message = textwrap.shorten(f"{type(error).__name__}: {error}", 400)
            connection.send((None, message, worker.is_healthy()))


class Process:
    def __init__(self, backend: str, folder: Path) -> None:
        caches = Path(tempfile.mkdtemp(dir=folder))
        self._lock = folder / "gpu.lock"
        self._environment = {
            "FLAGTREE_BACKEND": backend,
            "TRITON_CACHE_DIR": str(caches / "triton"),
            "TORCHINDUCTOR_CACHE_DIR": str(caches / "inductor"),
            # The listener only hears of what is compiled in its own process.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "TMPDIR": str(caches),
        }
        self._start()

    def _start(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._connection, theirs = spawn.Pipe()
        self._process = spawn.Process(target=_serve, args=(theirs, self._lock))
        # The child imports the main module before it runs any code of ours.
        with _starting, mock.patch.dict(os.environ, self._environment):
            self._process.start()
        theirs.close()

    def _kill(self) -> None:
        self._process.kill()
        self._process.join()

    def call(self, function: str, *arguments: object) -> Any:
        """Calls a function of `sides.worker`."""
        answer, message, healthy = None, f"no answer in {PATIENCE_SECONDS} s", False
        try:
            self._connection.send((function, arguments))
            if self._connection.poll(PATIENCE_SECONDS):
                answer, message, healthy = self._connection.recv()
        except (EOFError, OSError):
            message = "the process died"
        if not healthy:
            self._kill()
            self._start()
        if message:
            raise Failure(message)
        return answer

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
