"""Which backend is chosen, and what broken plugins and wrong requests do."""

import json

import pytest
import torch

from programs import ADD_KERNEL, run, run_source

#: These expect the CPU to be the default.
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}

ACTIVE = """
import triton
print("active:", [name for name, b in triton.backends.backends.items() if b.driver.is_active()])
"""

ACCELERATOR = """
INTERFACE_VERSION = (1, 0)

def load():
    from flagtree.plugin import Plugin, Probe
    from flagtree_cpu import compiler, driver

    class Compiler(compiler.CpuBackend):
        supports_target = staticmethod(lambda target: False)

    return Plugin(compiler=Compiler, driver=driver.CpuDriver, probe=lambda: {probe}, target=str)
"""

BROKEN = {
    "import error": ("import a_missing_library", "a_missing_library"),
    "exit": ("raise SystemExit('no licence')", "no licence"),
    "syntax error": ("def load(:", "SyntaxError"),
    "no version": ("def load(): pass", "INTERFACE_VERSION"),
    "newer major": ("INTERFACE_VERSION = (2, 0)", "built for plugin interface 2.0"),
    "newer minor": ("INTERFACE_VERSION = (1, 99)", "built for plugin interface 1.99"),
    "not a plugin": ("INTERFACE_VERSION = (1, 0)\nload = dict", "not a Plugin"),
}


def install_plugin(folder, source, name="acme"):
    (folder / "acme_plugin.py").write_text(source)
    info = folder / "acme_plugin-1.2.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-plugin\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(f"[flagtree.backends]\n{name} = acme_plugin\n")
    return {"PYTHONPATH": folder, **NO_GPU}


def doctor(status=0, **environment):
    return json.loads(run("-m", "flagtree", "doctor", "--json", status=status, **environment))


@pytest.mark.parametrize("setting", ["", "cpu", " CPU\r\n"])
def test_a_program_runs_without_importing_flagtree(tmp_path, setting):
    output = run_source(
        tmp_path, ADD_KERNEL, "check_add()", ACTIVE, FLAGTREE_BACKEND=setting, **NO_GPU
    )
    assert output == "active: ['cpu']\n"


def test_importing_triton_loads_no_plugin_and_no_torch():
    loaded = run("-c", "import sys, triton; print(*sys.modules)").split()
    assert "flagtree" in loaded
    assert not {"flagtree_cpu", "flagtree_nvidia", "torch"}.intersection(loaded)


def test_off_leaves_stock_triton(tmp_path):
    program = """
    import sys, triton, flagtree
    table = triton.backends.backends
    assert type(table) is dict and sorted(table) == ["amd", "nvidia"]
    assert table["nvidia"].compiler.__module__ == "triton.backends.nvidia.compiler"
    assert triton.compiler.compiler.get_cache_manager.__module__ == "triton.runtime.cache"
    flagtree.use("cpu")
    """
    assert "FLAGTREE_BACKEND=off" in run_source(tmp_path, program, status=1, FLAGTREE_BACKEND="Off")
    assert doctor(FLAGTREE_BACKEND="off")["backend"] == "off"


def test_an_unknown_name_raises_on_first_use(tmp_path):
    program = ADD_KERNEL, "print('imported')", "check_add()"
    output = run_source(tmp_path, *program, status=1, FLAGTREE_BACKEND="cuda")
    assert "imported" in output
    assert "BackendError: unknown backend 'cuda'" in output and "cpu, nvidia" in output
    assert "unknown backend 'cuda'" in doctor(status=1, FLAGTREE_BACKEND="cuda")["reason"]


def test_a_backend_without_its_device_is_not_replaced(tmp_path):
    output = run_source(
        tmp_path, ADD_KERNEL, "check_add()", status=1, FLAGTREE_BACKEND="nvidia", **NO_GPU
    )
    assert "the backend 'nvidia' cannot be used" in output and "Remedy" in output


@pytest.mark.parametrize(
    "environment, cause",
    [
        ({"FLAGTREE_CPU_ISA": "avx3"}, "unknown instruction set 'avx3'"),
        ({"FLAGTREE_BACKEND": "cpu", "TRITON_DEFAULT_BACKEND": "amd"}, "contradicts"),
    ],
)
def test_without_a_usable_backend_a_launch_and_doctor_name_the_cause(tmp_path, environment, cause):
    output = run_source(tmp_path, ADD_KERNEL, "check_add()", status=1, **environment, **NO_GPU)
    assert "BackendError" in output and cause in output.splitlines()[-1]
    assert cause in doctor(status=1, **environment, **NO_GPU)["reason"]


@pytest.mark.parametrize("source, cause", BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_harms_only_itself(tmp_path, source, cause):
    environment = install_plugin(tmp_path, source)
    program = """
    import flagtree
    check_add()
    print("cpu works")
    flagtree.use("acme")
    """
    output = run_source(tmp_path, ADD_KERNEL, program, status=1, **environment)
    assert "cpu works" in output and "the plugin 'acme' is not used" in output
    assert "BackendError: the backend 'acme' cannot be used" in output
    assert cause in output.splitlines()[-1]

    report = doctor(**environment)
    acme = report["plugins"][0]
    assert report["backend"] == "cpu"
    assert (acme["name"], acme["version"], acme["status"]) == ("acme", "1.2", "broken")
    assert cause in acme["detail"] and "acme-plugin" in acme["remedy"]


def test_two_plugins_of_one_name_are_both_refused(tmp_path):
    report = doctor(status=1, **install_plugin(tmp_path, ACCELERATOR, name="cpu"))
    assert "acme-plugin" in report["reason"] and "flagtree-cpu" in report["reason"]


@pytest.mark.parametrize(
    "probe, setting, chosen",
    [
        ("Probe(True, 'one card')", "", "acme"),
        ("Probe(True, 'one card')", "cpu", "cpu"),
        ("Probe(False, 'no card')", "", "cpu"),
        ("1 / 0", "", "cpu"),
    ],
)
def test_an_accelerator_wins_if_it_is_present(tmp_path, probe, setting, chosen):
    environment = install_plugin(tmp_path, ACCELERATOR.format(probe=probe))
    output = run_source(tmp_path, ACTIVE, FLAGTREE_BACKEND=setting, **environment)
    assert output == f"active: ['{chosen}']\n"


@pytest.mark.parametrize("setting, chosen", [("", "amd"), ("cpu", "cpu")])
def test_a_stock_accelerator_wins_too(tmp_path, setting, chosen):
    present = """
    from triton.backends.amd.driver import HIPDriver
    HIPDriver.is_active = staticmethod(lambda: True)
    """
    output = run_source(tmp_path, present, ACTIVE, FLAGTREE_BACKEND=setting, **NO_GPU)
    assert output == f"active: ['{chosen}']\n"


@pytest.mark.parametrize("version", ["3.4.0", "3.10.0+git1234"])
def test_an_unsupported_release_is_explained(tmp_path, version):
    pretend = f"import triton; triton.__version__ = {version!r}"
    output = run_source(tmp_path, pretend, ADD_KERNEL, "check_add()", status=1, **NO_GPU)
    assert f"Triton {version} is not supported" in output.splitlines()[-1]
    command = "from flagtree._cli import main; raise SystemExit(main(['doctor']))"
    assert "pip install 'triton>=3.5.1,<3.10'" in run_source(
        tmp_path, pretend, command, status=1, **NO_GPU
    )


def test_use_switches_and_switches_back(tmp_path):
    environment = install_plugin(tmp_path, ACCELERATOR.format(probe="Probe(True, 'one card')"))
    inside = """
    import flagtree
    outer = triton.runtime.driver.active
    try:
        with flagtree.use(" CPU "):
            assert triton.runtime.driver.active is not outer
            check_add()
            exec(ACTIVE)
            raise KeyError
    except KeyError:
        assert triton.runtime.driver.active is outer
    """
    output = run_source(tmp_path, f"ACTIVE = {ACTIVE!r}", ADD_KERNEL, inside, ACTIVE, **environment)
    assert output == "active: ['cpu']\nactive: ['acme']\n"


def test_doctor_in_words():
    output = run("-m", "flagtree", "doctor", **NO_GPU)
    assert f"torch {torch.__version__}" in output
    assert "Backend: cpu\n  because no accelerator is present" in output
    assert "nvidia (flagtree-nvidia" in output and "remedy:" in output


def test_doctor_without_a_working_triton(tmp_path):
    (tmp_path / "triton.py").write_text("raise ImportError('half installed')")
    assert "half installed" in doctor(status=1, PYTHONPATH=tmp_path)["reason"]
