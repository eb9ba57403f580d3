"""Each nox session installs what its tests import, and so can be a checkout's first command."""

import ast
import re
import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock, Mock, patch

import pytest

from programs import ROOT

pytest.importorskip("nox")

#: The module of each session.
SESSIONS = {
    name: f"nox_sessions.{path.stem}"
    for path in sorted(ROOT.glob("nox_sessions/*.py"))
    for name in re.findall(r"^@nox.session.*\n(?:@.*\n)*def (\w+)", path.read_text(), re.M)
}
#: The files of each of the tests' own modules and packages.
SUPPORT = {
    path.stem: [path] if path.suffix == ".py" else list(path.glob("*.py"))
    for path in [*ROOT.glob("tests/support/*.py"), *ROOT.glob("plugins/*/tests/support/*")]
}
#: What comes with a requirement, beside the module of its own name.
BROUGHT = {"core": {"flagtree", "rich", "triton"}, "pytest": {"packaging"}}


def load_noxfile():
    """The modules that it imports. They are new each time, as they remember the steps taken."""
    with (
        patch("nox.session", lambda function=None, **_: function or (lambda later: later)),
        patch("sys.path", [*sys.path]),
    ):
        runpy.run_path(str(ROOT / "noxfile.py"))
    names = [name for name in sys.modules if name.partition(".")[0] == "nox_sessions"]
    return {name: sys.modules.pop(name) for name in names}


def rehearse(name):
    """The commands of a session, as lists of words. Nothing is run, and no file is touched."""
    commands = []
    session = MagicMock(posargs=[], create_tmp=lambda: "unused")
    session.run = lambda *words, **_: commands.append(list(map(str, words)))
    session.install = lambda *words, **_: session.run("pip", "install", *words)
    modules = load_noxfile()
    wheels = "core", *(f"plugins/{each}" for each in modules["nox_sessions.environment"].PLUGINS)
    for module in modules.values():
        vars(module).update(
            shutil=MagicMock(),
            repair_wheels=Mock(),
            fetch_acl_headers=Mock(),
            run_outside_suite=Mock(),
        )
        vars(module).update(_write_starter=Mock(), find_checkout=lambda session: ROOT)
    getattr(modules[SESSIONS[name]], name)(session, *["3.6.0"] * (name == "matrix"))
    # A wildcard in dist/ stands for every wheel, which may not have been built.
    return [[*words, *wheels * ("--force-reinstall" in words)] for words in commands]


def list_provided(requirement):
    name = re.split("[<=>]", requirement)[0].replace("plugins/", "flagtree_").replace("-", "_")
    return {name, *BROUGHT.get(name, ())}


def list_imported(path):
    """The packages that importing a file needs, also through the tests' own modules."""
    for node in ast.parse(path.read_text()).body:
        names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and not node.level:
            names = [node.module]
        for name in {each.partition(".")[0] for each in names} - sys.stdlib_module_names:
            if name not in SUPPORT:
                yield name, path.name
            elif path not in SUPPORT[name]:
                for file in SUPPORT[name]:
                    yield from list_imported(file)


def list_collected(word):
    path = ROOT / word.partition("::")[0]
    if "/" in word or word == "tests":
        tests = path.rglob("test_*.py") if path.is_dir() else [path]
        for test in tests:
            settings = [each / "conftest.py" for each in test.parents if each.is_relative_to(ROOT)]
            yield from filter(Path.is_file, [test, *settings])


@pytest.mark.parametrize("name", SESSIONS)
def test_a_session_installs_what_its_tests_import(name):
    provided, missing = set(), set()
    for program, *words in rehearse(name):
        if Path(program).name == "pip" and words[0] == "install":
            provided.update(*map(list_provided, words))
        elif Path(program).name == "pytest":
            files = {file for word in words for file in list_collected(word)}
            assert "pytest" in provided
            missing |= {
                need for file in files for need in list_imported(file) if need[0] not in provided
            }
    assert not missing
