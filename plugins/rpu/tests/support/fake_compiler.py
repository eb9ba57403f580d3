"""A test double of the vendor's clang and hxcc. It logs each call, and fails as `FAULT` says."""

import json
import os
import signal
import sys
import time
from pathlib import Path

program, *flags = sys.argv[1:]
if flags == ["--version"]:
    sys.exit(print(os.environ.get("VERSION", "1")))

source, fault = Path(flags[-1]), os.environ.get("FAULT")
with open(os.environ["LOG"], "a") as log:
    is_private = os.path.samefile(os.environ["TMPDIR"], ".") and os.listdir() == [source.name]
    print(json.dumps([Path(program).name, flags, is_private, source.read_text()]), file=log)

if fault == "error":
    sys.exit(f"{source}:1:1: error: planted")
elif fault == "crash":
    os.kill(os.getpid(), signal.SIGSEGV)
elif fault == "hang":
    time.sleep(100)
elif fault == "silence":
    sys.exit()

if "--rpu-elf=0" in flags:
    Path(f"{source.stem}-z.bin").write_bytes(b"an older")
    os.utime(f"{source.stem}-z.bin", (0, 0))
    Path(f"{source.stem}-a.bin").write_bytes(bytes(range(15 if fault == "cut" else 16)))
else:
    source.with_suffix(".ref").write_bytes(b"text" if fault == "not ELF" else b"\x7fELF kernel")
