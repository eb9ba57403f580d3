"""Runs the shell and Python blocks of the manual, each page's in order, in one folder.

A comment before a block says `slow`, for one that runs in a new environment under `nox -s manual`,
or `not run:` and the reason.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from programs import ROOT, make_environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (slow|not run: .+) -->\n)?```(sh|python)\n((?s:.*?))^```", re.M)


def read_blocks(page, mark):
    return [(kind, text) for its, kind, text in BLOCK.findall(page.read_text()) if its == mark]


def for_pages_with(mark):
    pages = [page for page in PAGES if read_blocks(page, mark)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def run_blocks(blocks, folder, python):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("FLAGTREE_")}
    environment["PATH"] = f"{Path(python).parent}:{environment['PATH']}"
    for kind, text in blocks:
        (script := folder / f"block.{kind}").write_text(text)
        command = ["bash", "-euo", "pipefail"] if kind == "sh" else [python]
        subprocess.run([*command, script], cwd=folder, env=environment, check=True)


@for_pages_with("")
def test_commands(page, tmp_path):
    for name in ("build", "core", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    run_blocks(read_blocks(page, ""), tmp_path, sys.executable)


@pytest.mark.timeout(1800)
@for_pages_with("slow")
def test_slow_commands(page, dist, tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, folder := tmp_path / "clone"], check=True)
    (folder / "dist").symlink_to(dist)
    x, y = np.random.default_rng(0).normal(size=(2, 256)).astype(np.float16)
    x.tofile(folder / "x.bin"), y.tofile(folder / "y.bin")
    run_blocks(read_blocks(page, "slow"), folder, make_environment(tmp_path / "environment"))
    if page.stem == "rpu-model":
        assert np.array_equal(np.fromfile(folder / "sum.bin", np.float16), x + y)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_sessions_exist(page):
    text = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    sessions = "".join(path.read_text() for path in ROOT.glob("nox_sessions/*.py"))
    for session in re.findall(r"nox -s (\w+)", page.read_text()):
        assert f"def {session}(session" in sessions
