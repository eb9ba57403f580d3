"""`flagtree new`. `nox -s manual` builds what it writes, and runs the conformance suite on it."""

import ast

import pytest

from programs import run


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_name_is_spelled_for_each_place(tmp_path):
    run("-m", "flagtree", "new", " My-Chip ")
    files = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert 'my-chip = "flagtree_my_chip"' in files[tmp_path / "flagtree-my-chip/pyproject.toml"]
    assert tmp_path / "flagtree-my-chip/src/flagtree_my_chip/driver.py" in files
    assert not any("acme" in text.lower() for text in files.values())
    assert all(ast.parse(text) for path, text in files.items() if path.suffix == ".py")


@pytest.mark.parametrize(
    "name, message",
    [("../up", "will not do"), ("x" * 41, "up to 40"), ("CPU", "taken"), ("old", "exists")],
)
def test_refusals_write_nothing(name, message, tmp_path):
    (old := tmp_path / "flagtree-old").mkdir()
    assert message in run("-m", "flagtree", "new", name, status=2)
    assert list(tmp_path.rglob("*")) == [old]
