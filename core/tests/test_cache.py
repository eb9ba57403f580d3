"""Triton's disk cache, and its dump and override variables, with a plugin."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from programs import ADD_KERNEL, run, run_source

REPORT_HITS = """
triton.knobs.compilation.listener = lambda cache_hit, **_: print("hit" if cache_hit else "miss")
check_add()
"""


@pytest.fixture
def launch(tmp_path):
    def launch(**environment):
        cache = {"FLAGTREE_BACKEND": "cpu", "TRITON_CACHE_DIR": tmp_path / "cache"}
        return run_source(tmp_path, ADD_KERNEL, REPORT_HITS, **cache | environment).strip()

    return launch


@pytest.mark.parametrize(
    "pattern, damage",
    [
        ("add_one.obj", lambda data: data[: len(data) // 2]),
        ("add_one.obj", lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:]),
        ("add_one.json", lambda data: b""),
        ("__grp__*", lambda data: b"\xff[]"),
    ],
    ids=["cut binary", "flipped bit", "empty metadata", "garbled index"],
)
def test_a_damaged_entry_is_compiled_again(tmp_path, launch, pattern, damage):
    assert launch() == "miss"
    (path,) = (tmp_path / "cache").rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert [launch(), launch()] == ["miss", "hit"]


def test_eight_processes_fill_one_cache(tmp_path, launch):
    launch(TRITON_CACHE_DIR=tmp_path / "other")
    environment = {"FLAGTREE_BACKEND": "cpu", "TRITON_CACHE_DIR": tmp_path / "cache"}
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda _: run(tmp_path / "program.py", **environment), range(8)))
    assert "miss\n" in outputs
    assert launch() == "hit"


def test_storing_only_binaries(tmp_path, launch):
    assert [launch(TRITON_STORE_BINARY_ONLY=1) for _ in range(2)] == ["miss", "hit"]
    assert not list((tmp_path / "cache").rglob("*.llir"))


def test_dump_and_override(tmp_path, launch):
    dumped, edited = tmp_path / "dumped", tmp_path / "edited"
    launch(TRITON_KERNEL_DUMP=1, TRITON_DUMP_DIR=dumped)
    assert {path.suffix for path in dumped.rglob("*.*")} == {".ttir", ".tileir", ".llir", ".obj"}

    shutil.copytree(dumped, edited)
    override = {
        "TRITON_KERNEL_OVERRIDE": 1,
        "TRITON_OVERRIDE_DIR": edited,
        "TRITON_ALWAYS_COMPILE": 1,
    }
    assert launch(**override).count("Overriding") == 4
    for later in [*edited.rglob("*.llir"), *edited.rglob("*.obj")]:
        later.unlink()
    (tile_ir,) = edited.rglob("*.tileir")
    tile_ir.write_text(tile_ir.read_text().replace("arith.addf", "arith.subf"))
    assert "assert torch.equal" in launch(status=1, **override)
