"""Installs as a user would: into a new environment, outside the checkout."""

import hashlib
import shutil
import venv

import pytest

from programs import EXAMPLES, run

ROOT = EXAMPLES[0].parents[1]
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
    venv.create("environment", with_pip=True)
    python = tmp_path / "environment/bin/python"
    run("-m", "pip", "install", "numpy", "torch==2.13.0", "triton", python=python)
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
