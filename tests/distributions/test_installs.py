"""Installs as a user would: into a new environment, outside the checkout."""

import email
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from programs import ROOT, make_environment, run

PACKAGES = {
    "flagtree-core": "core",
    "flagtree-ascend": "plugins/ascend",
    "flagtree-cpu": "plugins/cpu",
    "flagtree-nvidia": "plugins/nvidia",
    "flagtree-rpu": "plugins/rpu",
}
STOCK_STATE = (
    "import triton; print(type(triton.backends.backends), sorted(triton.backends.backends))"
)


def digest_triton(environment):
    (package,) = environment.glob("lib/*/site-packages/triton")
    files = sorted(p for p in package.rglob("*") if p.is_file() and p.suffix != ".pyc")
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("origin", ["wheels", "sdists", "git"])
def test_install_run_and_uninstall(dist, origin, tmp_path, monkeypatch):
    requirements = {
        "wheels": list(dist.glob("*.whl")),
        "sdists": list(dist.glob("*.tar.gz")),
        "git": [f"git+{ROOT.as_uri()}#subdirectory={folder}" for folder in PACKAGES.values()],
    }[origin]
    monkeypatch.chdir(tmp_path)
    python = make_environment(tmp_path / "environment")
    before = digest_triton(tmp_path / "environment"), run("-c", STOCK_STATE, python=python)

    run("-m", "pip", "install", *requirements, python=python)
    example = shutil.copy(ROOT / "examples/softmax.py", tmp_path)
    assert "matches torch" in run(example, python=python, TRITON_CACHE_DIR=tmp_path / "cache")
    assert "broken" not in run("-m", "flagtree", "doctor", python=python)

    run("-m", "pip", "uninstall", "--yes", *PACKAGES, python=python)
    assert (
        digest_triton(tmp_path / "environment"),
        run("-c", STOCK_STATE, python=python),
    ) == before


def make_next_release(wheel, folder):
    run("-m", "wheel", "unpack", wheel, "--dest", folder)
    (old,) = folder.glob("*/*.dist-info")
    metadata = email.message_from_string((old / "METADATA").read_text())
    metadata.replace_header("Version", "0.99")
    (old / "METADATA").write_text(metadata.as_string())
    old.rename(old.with_name(f"{old.name.partition('-')[0]}-0.99.dist-info"))
    run("-m", "wheel", "pack", old.parent, "--dest-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.mark.timeout(1800)
def test_plugins_come_and_go_one_by_one(dist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    python = make_environment(tmp_path / "environment")
    wheels = {path.name.partition("-")[0][9:]: path for path in sorted(dist.glob("*.whl"))}
    core = wheels.pop("core")

    def pip(*arguments):
        run("-m", "pip", *arguments, python=python)

    def check(*names):
        cache = {"python": python, "TRITON_CACHE_DIR": tempfile.mkdtemp(dir=tmp_path)}
        output = run(Path(__file__).with_name("load_plugins.py"), **cache)
        assert re.findall("compiled with (.*)", output) == list(names)
        if "cpu" in names:
            assert "matches torch" in run(ROOT / "examples/softmax.py", **cache)

    for name, wheel in wheels.items():
        pip("install", core, wheel)
        check(name)
        pip("uninstall", "--yes", f"flagtree-{name}")
    pip("install", *wheels.values())
    for name, wheel in wheels.items():
        check(*wheels)
        pip("uninstall", "--yes", f"flagtree-{name}")
        check(*(other for other in wheels if other != name))
        pip("install", wheel)
        pip("install", "--upgrade", make_next_release(wheel, tmp_path / name))
    pip("install", "--upgrade", make_next_release(core, tmp_path / "core"))
    check(*wheels)
    assert run("-m", "flagtree", "doctor", python=python).count("0.99") == 5
