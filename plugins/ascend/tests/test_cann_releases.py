"""The compilers of CANN 8.5 and 9.0, each from its `ascendnpu-ir` wheel. No `hivmc` is real."""

import json
import os
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import flagtree
from flagtree_ascend import toolchain
from programs import run

VERSION_OF_HIVMC = "hivmc 0.1.0 (0123abc 2026-01-16)"


@triton.jit
def softened_product(x_ptr, y_ptr, out_ptr, depth):
    rows, lanes = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, depth, 32):
        x = tl.load(x_ptr + rows * depth + start + lanes, start + lanes < depth, 0)
        y = tl.load(y_ptr + (start + rows) * 32 + lanes, start + rows < depth, 0)
        total += tl.dot(x, y)
    tl.store(out_ptr + rows * 32 + lanes, tl.sigmoid(total))


@triton.jit
def double(x_ptr):
    tl.store(x_ptr + tl.arange(0, 64), 2 * tl.load(x_ptr + tl.arange(0, 64)))


def compile_double():
    source = triton.compiler.ASTSource(double, {"x_ptr": "*fp32"})
    return triton.compile(source, flagtree.target("ascend:910B2"))


def write_tool(path, version, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo "{version}"\n{script}\n')
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    if toolchain.find().hivmc:
        pytest.skip("CANN is installed, and these tests bring their own hivmc or none")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(params=["1.0", "1.1"])
def release(request, monkeypatch):
    if not (folder := os.environ.get("FLAGTREE_OLDER_COMPILERS")):
        pytest.skip("FLAGTREE_OLDER_COMPILERS must name the folder of those wheels; nox sets it")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(Path(folder, request.param, "ascendnpuir")))
    return f"bishengir-compile {request.param}"


def test_a_kernel_for_both_kinds_of_core(release):
    x, y = torch.randn(32, 80).half(), torch.randn(80, 32).half()
    softened_product.device_caches.clear()
    kernel = softened_product[(1,)](x, y, out := torch.full((32, 32), torch.nan), 80)
    torch.testing.assert_close(out, (x.float() @ y.float()).sigmoid())
    assert kernel.metadata.vendor_compiler == release
    # 1.1 has already turned the operation into a call.
    assert "hivm.hir.mmadL1" in kernel.asm["hivm"] or "@mma_tile" in kernel.asm["hivm"]
    assert kernel.metadata.ub_bytes >= 4096 and kernel.metadata.l0c_bytes >= 4096


def test_gathered_rows_and_a_scan(release):
    @triton.jit
    def kernel(x_ptr, ids_ptr, out_ptr):
        rows, lanes = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]
        x = tl.load(x_ptr + tl.load(ids_ptr + rows) * 32 + lanes)
        tl.store(out_ptr + rows * 32 + lanes, x)
        tl.store(out_ptr + 512 + rows * 32 + lanes, tl.cumsum(x, 1))

    x, ids, out = torch.randn(9, 32), torch.randint(9, (16,)), torch.full((2, 16, 32), torch.nan)
    assert kernel[(1,)](x, ids, out).metadata.vendor_compiler == release
    torch.testing.assert_close(out, torch.stack([x[ids], x[ids].cumsum(1)]))


def test_hivmc_is_still_called(release, monkeypatch, tmp_path):
    write_tool(tmp_path / "with space/hivmc", VERSION_OF_HIVMC, "echo code >kernel.o")
    monkeypatch.setenv("BISHENG_INSTALL_PATH", str(tmp_path / "with space"))
    build = toolchain.find().compile(compile_double().asm["npuir"], "Ascend910B2", True, "double")
    assert build.binary == b"code\n" and build.release == release and "hivm.hir" in build.hivm


def test_doctor_compiles_a_kernel(release):
    output = run("-m", "flagtree", "doctor", "--json")
    plugins = {each["name"]: each for each in json.loads(output[output.index("{") :])["plugins"]}
    assert plugins["ascend"]["compiler"] == f"{release} compiles a kernel to HIVM"


@pytest.fixture
def failing_cann(monkeypatch, tmp_path):
    write_tool(tmp_path / "bin/bishengir-compile", "bishengir-compile 1.1.0", "echo no; exit 1")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))


def test_the_wheel_stands_in_for_a_compiler_that_fails(failing_cann):
    facts = compile_double().metadata
    assert facts.vendor_compiler == "bishengir-compile 1.2"
    assert any("CANN's bishengir-compile 1.1 fails" in each["message"] for each in facts.remarks)
    assert "in place of CANN's bishengir-compile 1.1" in run("-m", "flagtree", "doctor")


def test_but_not_for_an_unknown_hivmc(failing_cann, monkeypatch, tmp_path):
    write_tool(tmp_path / "bin/hivmc", "some hivmc", "exit 1")
    monkeypatch.setenv("BISHENG_INSTALL_PATH", str(tmp_path / "bin"))
    with pytest.raises(flagtree.CompileError, match=r"upgrade CANN to 9\.1"):
        compile_double()
    output = run("-m", "flagtree", "doctor")
    assert "ascend cannot compile a kernel" in output and "remedy: upgrade CANN" in output
