"""What the wheels and sdists hold, and what their native modules need."""

import platform
import re
import subprocess
import tarfile
import zipfile

import pytest

from programs import ROOT

plugins = pytest.mark.parametrize("plugin", ["ascend", "cpu", "nvidia", "rpu"])

#: All of these are on the manylinux list.
SYSTEM_LIBRARIES = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libz.so.1"}


def find(dist, pattern):
    (path,) = dist.glob(pattern)
    return path


def test_core_is_pure_python_and_carries_the_sdk(dist):
    names = zipfile.ZipFile(find(dist, "flagtree_core-*-py3-none-any.whl")).namelist()
    assert {"flagtree/sdk/cmake/FlagTree.cmake", "flagtree/sdk/lib/Dialect/TT/Ops.cpp"} < set(names)
    assert {"flagtree/foreign_options.txt", "flagtree/_bundle/export.h"} < set(names)
    assert all(name.startswith(("flagtree/", "flagtree_core-")) for name in names)


def test_core_carries_the_whole_template(dist):
    listing = ["git", "-C", ROOT / "core/src", "ls-files", "flagtree/_template"]
    names = zipfile.ZipFile(find(dist, "flagtree_core-*.whl")).namelist()
    carried = {name for name in names if "/_template/" in name}
    assert carried == set(subprocess.check_output(listing, text=True).split())


@plugins
def test_wheels_carry_the_licences(dist, plugin):
    wheel = zipfile.ZipFile(find(dist, f"flagtree_{plugin}-*.whl"))
    texts = b"".join(wheel.read(name) for name in wheel.namelist() if "/licenses/" in name)
    assert b"MIT License" in texts and b"LLVM Exceptions" in texts


@plugins
def test_sdists_carry_the_sdk(dist, plugin):
    with tarfile.open(find(dist, f"flagtree_{plugin}-*.tar.gz")) as sdist:
        files = [member.name for member in sdist if member.isfile()]
    assert any(name.endswith("/sdk/cmake/FlagTree.cmake") for name in files)


def test_the_rpu_wheel_carries_what_the_simulation_builds(dist):
    names = zipfile.ZipFile(find(dist, "flagtree_rpu-*.whl")).namelist()
    parts = "entry.cpp", "include/__clang_rpu_builtin_vars.h", "lib/Warp.cpp", "runner/main.cpp"
    assert {f"flagtree_rpu/sources/{part}" for part in parts} < set(names)
    with tarfile.open(find(dist, "flagtree_rpu-*.tar.gz")) as sdist:
        assert any(each.isfile() and "/launch_runner/src/" in each.name for each in sdist)


@pytest.mark.parametrize(
    "plugin, part",
    [
        ("cpu", "export.c"),
        ("cpu", "libflagtree_cpu.so.1"),
        ("nvidia", "export.c"),
        ("nvidia", "stand_ins/flagtree_emulated_cuda.egg-info/entry_points.txt"),
    ],
)
def test_wheels_carry_what_the_tools_need(dist, plugin, part):
    wheel = zipfile.ZipFile(find(dist, f"flagtree_{plugin}-*.whl"))
    assert f"flagtree_{plugin}/{part}" in wheel.namelist()


def test_the_ascend_wheel_carries_its_stand_ins(dist):
    wheel = zipfile.ZipFile(find(dist, "flagtree_ascend-*.whl"))
    assert "flagtree_ascend/stand_ins/torch_npu.egg-info/entry_points.txt" in wheel.namelist()
    assert wheel.getinfo("flagtree_ascend/interception/hivmc").external_attr >> 16 & 0o100


@plugins
def test_native_modules_stand_alone(dist, plugin, tmp_path):
    zipfile.ZipFile(find(dist, f"flagtree_{plugin}-*.whl")).extractall(tmp_path)
    (module,) = tmp_path.rglob("*.so")

    def inspect(*command):
        return subprocess.check_output([*command, module], text=True)

    for_gdb = ["__jit_debug_descriptor", "__jit_debug_register_code"] * (plugin == "cpu")
    exported = inspect("nm", "-D", "--defined-only", "--format=just-symbols").split()
    assert sorted(exported) == ["PyInit__native", *for_gdb]
    headers = inspect("objdump", "-p")
    needed = set(re.findall(r"NEEDED\s+(\S+)", headers))
    assert {name for name in needed if not name.startswith("ld-linux")} <= SYSTEM_LIBRARIES
    assert "GLIBCXX" not in headers
    if int(platform.libc_ver()[1].split(".")[1]) > 36:
        pytest.skip(
            "a wheel for glibc 2.34 must be built on glibc 2.36 or older, such as Debian 12's"
        )
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 34
    assert "manylinux_2_34" in find(dist, f"flagtree_{plugin}-*.whl").name


def test_a_build_without_llvm_stops_and_says_what_to_install(dist, tmp_path, monkeypatch):
    subprocess.run(["tar", "xf", find(dist, "flagtree_cpu-*.tar.gz"), "-C", tmp_path], check=True)
    monkeypatch.setenv("LLVM_SYSPATH", str(tmp_path / "nowhere"))
    command = ["cmake", "-S", find(tmp_path, "flagtree_cpu-*"), "-B", tmp_path / "build"]
    configured = subprocess.run(command, capture_output=True, text=True)
    assert configured.returncode != 0
    assert "apt-get install --no-install-recommends libmlir-22-dev" in configured.stderr
