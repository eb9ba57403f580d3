"""`replaced.txt` is complete, and Triton's code under it is what we have read."""

import json
import re
from pathlib import Path

import pytest

import stock_code
from flagtree import triton_compat
from programs import ROOT, run

SURVEY = Path(__file__).with_name("survey.py")


def test_the_list_is_what_changes_in_triton(tmp_path):
    tools = {"FLAGTREE_CHECK_TARGETS": "cpu", "FLAGTREE_EXPLAIN_TARGETS": ""}
    tools |= {"FLAGTREE_CHECK_FOLDER": tmp_path, "FLAGTREE_EXPLAIN_FOLDER": tmp_path}
    on, off = tmp_path / "on.json", tmp_path / "off.json"
    run(SURVEY, on, FLAGTREE_BACKEND="cpu", **tools)
    run(SURVEY, off, on, FLAGTREE_BACKEND="off")
    ours, stock = (json.loads(path.read_text())["origins"] for path in (on, off))
    changed = {name for name in {*ours, *stock} if ours.get(name) != stock.get(name)}
    assert not changed - stock_code.list_replaced(), "These are replaced, but not listed."
    assert not stock_code.list_replaced() - changed, "These are listed, but not replaced."


def test_the_list_has_each_wrapped_method():
    """Also those that the survey's launch does not reach."""
    paths = [*ROOT.glob("core/src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")]
    # Emulation changes torch, and nothing of Triton's.
    paths = [path for path in paths if "/emulat" not in path.relative_to(ROOT).as_posix()]
    call = re.compile(r'\b(?:wrap|setattr)\(\s*[\w.]+,\s*"(\w+)"')
    wrapped = {name for path in paths for name in call.findall(path.read_text())}
    assert wrapped and wrapped <= {name.rpartition(".")[2] for name in stock_code.list_replaced()}


def test_tritons_code_is_what_was_recorded():
    """A patch release without digests of its own is held to those of its minor release."""
    recorded, installed = stock_code.read_recorded(), stock_code.get_version()
    remedy = "Check ours against it, then run tests/support/stock_code.py to record it."
    alike = [each for each in recorded if each.split(".")[:2] == installed.split(".")[:2]]
    assert alike, f"Triton {installed} is new. {remedy}"
    known = installed if installed in recorded else alike[-1]
    found = stock_code.digest_installed()
    changed = [name for name in found if found[name] != recorded[known].get(name)]
    assert not changed, f"Triton {installed} differs from the record of {known}. {remedy}"


def test_each_supported_release_has_a_digest_of_each_name():
    recorded, names = stock_code.read_recorded(), stock_code.digest_installed().keys()
    (major, oldest), (_, newest) = triton_compat.OLDEST_RELEASE, triton_compat.NEWEST_RELEASE
    supported = {f"{major}.{minor}" for minor in range(oldest, newest + 1)}
    assert {release.rpartition(".")[0] for release in recorded} == supported
    assert all(digests.keys() == names for digests in recorded.values())
    # Only what we add may be in no release. Any other such name is misspelt.
    absent = {name for name in names if {d[name] for d in recorded.values()} == {stock_code.ABSENT}}
    assert absent <= stock_code.list_replaced()


@pytest.mark.parametrize(
    "old, new, is_noticed",
    [
        ("x + 1", "x + 2", True),
        ("x=0", "x=False", True),
        ("    def run", "    @cache\n    def run", True),
        ("def run", "def launch", True),
        ("x + 1", "(\n  x+1  # A comment.\n)", False),
        ("A docstring", "Another", False),
        ("pass", "return 1", False),
    ],
)
def test_a_digest_covers_the_code_and_nothing_else(tmp_path, old, new, is_noticed):
    source = 'class Kernel:\n    def run(x=0):\n        "A docstring"\n        return x + 1\n'
    source += "    def other():\n        pass\n"
    digests = set()
    for text in source, source.replace(old, new):
        (tmp_path / "jit.py").write_text(text)
        digests.add(stock_code.digest(tmp_path, "jit.Kernel.run"))
    assert len(digests) == 1 + is_noticed
