"""torch_npu works only beside the CPU build of its own release of torch."""

from pathlib import Path

import pytest
from packaging.requirements import Requirement

from programs import run_source

PROBE = """
from flagtree_ascend import probe
probe._find_missing_runtime = lambda: None
print(probe.probe())
"""


@pytest.mark.parametrize(
    "machine, cpu_build, torch_npu",
    [("x86_64", "2.13.0+cpu", "2.13.0"), ("aarch64", "2.10.0", "2.10.0.post7")],
)
def test_the_extra_admits_only_builds_of_torch_that_torch_npu_takes(machine, cpu_build, torch_npu):
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    allowed = {
        each.name: each.specifier
        for each in map(Requirement, project["optional-dependencies"]["npu"])
        if not each.marker or each.marker.evaluate({"platform_machine": machine})
    }
    builds = ["2.10.0", "2.11.0", "2.13.0", "2.13.0+cpu", "2.13.0+cu130", "2.14.0"]
    assert list(allowed["torch"].filter(builds)) == [cpu_build]
    assert list(allowed["torch_npu"].filter(["2.10.0.post7", "2.13.0", "2.14.0"])) == [torch_npu]


def test_a_cuda_build_of_torch_is_named_with_its_remedy(tmp_path):
    files = {
        "torch/version.py": "cuda: Optional[str] = '13.0'\nhip: Optional[str] = None",
        "torch_npu.py": "raise RuntimeError('refused')",
    }
    for name in ("torch", "torch_npu"):
        files[f"{name}-2.14.0.dist-info/METADATA"] = f"Name: {name}\nVersion: 2.14.0\n"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    output = run_source(tmp_path, PROBE, FLAGTREE_SIMULATE="0")
    assert "a build for GPUs" in output and "'torch==2.14.0+cpu'" in output
