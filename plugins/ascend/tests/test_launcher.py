"""The launcher and the doctor, against test doubles of CANN and torch_npu."""

import json
import os
import platform
import shutil
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

from hfusion_host import LLVM
from programs import run, run_source

SUPPORT = Path(__file__).parent / "support"

KERNELS = """
import torch, torch_npu, triton, triton.language as tl
from torch_npu import Tensor

@triton.jit
def mixed_types(
    x_ptr, flag, half: tl.float16, out_ptr, wide, pair, brain: tl.bfloat16, N: tl.constexpr
):
    lanes = tl.arange(0, N)
    total = tl.load(x_ptr + lanes) + flag + half + wide + pair[0] + pair[1] + brain
    tl.store(out_ptr + lanes, total)

@triton.jit
def count(x_ptr):
    tl.store(x_ptr + 1, tl.atomic_add(x_ptr, 1.0))

@triton.jit
def square(x_ptr, out_ptr):
    offsets = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(out_ptr + offsets, tl.dot(tl.load(x_ptr + offsets), tl.load(x_ptr + offsets)))
"""


@pytest.fixture(scope="module")
def headers():
    if not (folder := os.environ.get("FLAGTREE_ACL_HEADERS")):
        pytest.skip("FLAGTREE_ACL_HEADERS must name torch_npu's include folder; nox sets it")
    return folder


def add_distribution(folder, name, version, top_level=""):
    info = folder / f"{name}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "top_level.txt").write_text(top_level)


@pytest.fixture(scope="module")
def machine(headers, tmp_path_factory):
    """The environment of a machine with two NPUs."""
    folder = tmp_path_factory.mktemp("cann")
    library = folder / "libascendcl.so"
    subprocess.run(
        [
            LLVM / "clang",
            f"--target={platform.machine()}-linux-gnu",
            "-shared",
            "-fPIC",
            f"-isystem{headers}",
            SUPPORT / "fake_acl.c",
            "-o",
            library,
        ],
        check=True,
    )
    hivmc = folder / "hivmc"
    hivmc.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo "hivmc 0.2.0 (000000 2026-01-01)"\n'
        'for last; do :; done\nprintf CODE > "$last.o"\n'
    )
    hivmc.chmod(0o755)
    shutil.copy(SUPPORT / "fake_torch_npu.py", folder / "torch_npu.py")
    add_distribution(folder, "torch_npu", torch.__version__)
    places = "ASCEND_HOME_PATH", "BISHENG_INSTALL_PATH", "LD_LIBRARY_PATH", "PYTHONPATH"
    return dict.fromkeys(places, str(folder)) | {"FLAGTREE_SIMULATE": 0}


@pytest.fixture
def calls(machine, tmp_path):
    return lambda source, **more: run_source(
        tmp_path, KERNELS, source, **machine | more
    ).splitlines()


def test_declarations_agree_with_the_headers(headers):
    command = [LLVM / "clang++", "-std=c++17", "-fsyntax-only", f"-isystem{headers}"]
    subprocess.run(
        [*command, f"-I{SUPPORT.parents[1] / 'lib'}", SUPPORT / "check_declarations.cpp"],
        check=True,
    )


def test_every_byte_and_call_of_a_launch(calls):
    *found, spill = calls("""
        arguments = True, 0.1, Tensor(0x9000), -(2**40), (-7, 2.5), 3.0
        kernel = mixed_types[(70000, 3, 2)](Tensor(0x7000), *arguments, 64)
        mixed_types[(3,)](Tensor(0x9100), *arguments, 64)
        mixed_types[(0,)](Tensor(0x7000), *arguments, 64)
        print(kernel.metadata.spill_bytes)
    """)

    def launch(x, aliased, grid, blocks):
        half = torch.tensor(0.1).half().item()
        own = struct.pack("<QIfQqiff4x", x, 1, half, 0x9000, -(2**40), -7, 2.5, 3.0)
        added = struct.pack("<Q7I4x", 1 << 40, aliased, *grid, blocks, 1, 1)
        arguments = struct.pack("<3Q", 0xFF750, 0, 0) + own + added
        return f"aclrtLaunchKernelWithHostArgs 0xf0 x{blocks} on 0x5000 {arguments.hex()}"

    assert found == [
        "drain 0", "aclrtSetDevice 0", "aclrtBinaryLoadFromData CODE vector",
        "aclrtBinaryGetFunction 0xb0 mixed_types",
        "drain 0", f"aclrtMalloc {1 << (14 * int(spill) - 1).bit_length()}",
        "aclrtGetHardwareSyncAddr", launch(0x7000, False, (70000, 3, 2), 14),
        "drain 0", "drain 0", "aclrtGetHardwareSyncAddr", launch(0x9100, True, (3, 1, 1), 3),
        "drain 0",
    ]  # fmt: skip


def test_a_bundle_launches_without_the_vendors_compiler(calls, machine, tmp_path):
    source = "count[(2,)](Tensor(0x7000)), square[(1,)](Tensor(0x7000), Tensor(0x9000))"
    expected, bundle = calls(source), tmp_path / "bundle"
    command = "--", sys.executable, tmp_path / "program.py"
    run("-m", "flagtree", "bundle", "record", bundle, *command, **machine)
    hidden = "import sys; sys.modules['ascendnpuir'] = None\n"
    settings = dict.fromkeys(["ASCEND_HOME_PATH", "BISHENG_INSTALL_PATH", "PATH"], "/nowhere")
    assert "bishengir-compile" in calls(hidden + source, status=1, **settings)[-1]
    settings |= {"FLAGTREE_BUNDLE": bundle, "FLAGTREE_ON_MISS": "error"}
    assert calls(hidden + source, **settings) == expected


def test_the_lock_is_cleared_and_each_stream_has_its_own_memory(calls):
    found = calls("""
        count[(2,)](Tensor(0x7000))
        torch_npu.state.stream = 0x6000
        count[(2,)](Tensor(0x7000))
    """)
    for memory, stream in ((1 << 40, 0x5000), (2 << 40, 0x6000)):
        cleared = found.index(f"aclrtMemsetAsync {memory:#x} 0 256 on {stream:#x}")
        arguments = bytes.fromhex(found[cleared + 1].split()[-1])
        assert struct.unpack_from("<5Q", arguments) == (0xFF750, memory, 0, 0x7000, memory + 512)


@pytest.fixture
def queued_calls(calls, tmp_path):
    library = tmp_path / "libtorch_npu.so"
    command = LLVM / "clang++", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library
    subprocess.run([*command, SUPPORT / "fake_task_queue.cpp"], check=True)
    load = f"torch_npu.load_task_queue({str(library)!r})\n"
    return lambda source, **more: calls(load + textwrap.dedent(source), **more)


TWO_LAUNCHES = """
for address in 0x7000, 0x8000:
    count[(2,)](Tensor(address))
print("returned", flush=True)
torch_npu.npu.synchronize(0)
"""


def list_steps(lines):
    steps = "drain", "returned", "aclrtMemsetAsync", "aclrtLaunchKernelWithHostArgs"
    return [line for line in lines if line.startswith(steps)]


def test_launches_join_the_task_queue_without_draining_it(queued_calls):
    direct = list_steps(queued_calls(TWO_LAUNCHES, TRITON_ENABLE_TASKQUEUE=" False"))
    submissions = [line for line in direct if line.startswith("aclrt")]
    assert direct[0] == "drain 0" and direct[-2] == "returned" and len(set(submissions)) == 3
    assert list_steps(queued_calls(TWO_LAUNCHES)) == ["returned", *submissions, "drain 0"]


def test_a_launch_on_another_stream_comes_after_the_queue(queued_calls):
    found = queued_calls("""
        kernel = square[(1,)](Tensor(0x7000), Tensor(0x9000))
        kernel[(1, 1, 1)](Tensor(0x7000), Tensor(0x9000), stream=0x6000)
    """)
    first, drain, second = list_steps(found)
    assert " on 0x5000 " in first and drain == "drain 0" and " on 0x6000 " in second


def test_a_queued_launch_that_fails_names_the_call(queued_calls):
    found = queued_calls(TWO_LAUNCHES, status=1, FAKE_ACL_FAILS="aclrtLaunchKernelWithHostArgs")
    assert any(line.startswith("flagtree: aclrtLaunchKernelWithHostArgs failed") for line in found)
    assert found[-1] == "RuntimeError: a queued task has failed"


def test_each_captured_graph_has_its_own_memory(calls):
    found = calls("""
        pools = iter([0xA000_0000, 0xB000_0000])
        torch.empty = lambda size, dtype, device: Tensor(next(pools), dtype, device.index)
        for torch_npu.state.is_capturing in True, True, False:
            count[(2,)](Tensor(0x7000))
    """)
    launches = [bytes.fromhex(line.split()[-1]) for line in found if "Launch" in line]
    assert [struct.unpack_from("<QQ16xQ", arguments)[1:] for arguments in launches] == [
        (lock, lock + 512) for lock in (0xA000_0000, 0xB000_0000, 1 << 40)
    ]
    # A stream that is being captured does not allow that call.
    assert sum(line.startswith("aclrtMalloc") for line in found) == 1


def test_a_dot_on_two_devices(calls):
    found = calls("""
        import flagtree
        for device in 0, 1:
            torch_npu.npu.set_device(device)
            kernel = square[(100,)](Tensor(0x7000, device=device), Tensor(0x9000, device=device))
        try:
            square[(1,)](Tensor(0x7000), Tensor(0x9000, device=1))
        except ValueError as error:
            print(error)
        properties = triton.runtime.driver.active.utils.get_device_properties(0)
        print(kernel.metadata.target.arch, properties["num_vectorcore"], flagtree.device().torch)
    """)
    assert found.count("aclrtBinaryLoadFromData CODE mixed") == 2
    launches = [i for i, line in enumerate(found) if line.startswith("aclrtLaunch")]
    assert [found[i].split()[1:5] for i in launches] == [
        ["0xf0", "x7", "on", "0x5000"],
        ["0xf1", "x7", "on", "0x5001"],
    ]
    assert found[launches[1] + 1] == "aclrtSetDevice 0"
    assert "'x_ptr' cannot be accessed" in found[-2] and found[-1] == "Ascend910B4 14 npu:1"


def test_each_error_is_raised_and_leaves_the_process_usable(calls):
    functions = [
        "aclrtGetSocName", "aclrtGetDeviceInfo", "aclrtSetDevice", "aclrtBinaryLoadFromData",
        "aclrtBinaryGetFunction", "aclrtMalloc", "aclrtGetHardwareSyncAddr", "aclrtMemsetAsync",
        "aclrtLaunchKernelWithHostArgs",
    ]  # fmt: skip
    found = calls(f"""
        import os
        for function in {functions} + [""]:
            os.environ["FAKE_ACL_FAILS"] = function
            try:
                count[(2,)](Tensor(0x7000))
                print("launched")
            except RuntimeError as error:
                print("raised", error)
    """)
    errors = [line for line in found if line.startswith("raised")]
    assert [line.split()[1] for line in errors] == functions and found[-1] == "launched"
    assert all(line.endswith("as the test asked") for line in errors)
    assert found.count("aclrtBinaryUnLoad 0xb0") == 1


def test_without_hivmc_a_launch_names_it(machine, tmp_path):
    source = "count[(1,)](Tensor(0x7000))"
    output = run_source(
        tmp_path, KERNELS, source, status=1, **machine | {"BISHENG_INSTALL_PATH": ""}
    )
    assert (
        "'count' cannot run, as there is no device binary" in output and "aclrtLaunch" not in output
    )


def examine(**environment):
    examined = "dataclasses.asdict(flagtree._doctor.examine())"
    program = f"import dataclasses, json, flagtree._doctor; print(json.dumps({examined}))"
    output = run("-c", program, **environment)
    report = json.loads(output.splitlines()[-1])
    return report, next(plugin for plugin in report["plugins"] if plugin["name"] == "ascend")


def test_doctor(machine, tmp_path):
    report, plugin = examine(**machine)
    assert report["backend"] == "ascend" and plugin["detail"] == "torch_npu finds 2 NPUs"
    assert "set_env.sh" in examine(**machine | {"LD_LIBRARY_PATH": ""})[1]["remedy"]

    add_distribution(tmp_path, "torch_npu", "2.1.0")
    add_distribution(tmp_path, "triton_ascend", "3.2.0", "triton")
    report, plugin = examine(**machine | {"PYTHONPATH": tmp_path})
    assert plugin["detail"].startswith("torch_npu 2.1.0 does not match torch")
    assert any("pip uninstall triton_ascend" in each["remedy"] for each in report["problems"])


def test_probe_tells_a_missing_driver_from_an_unsourced_toolkit(monkeypatch, tmp_path):
    from flagtree_ascend import probe

    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    monkeypatch.setenv("FLAGTREE_SIMULATE", "0")
    monkeypatch.setattr(probe, "DRIVER_DEVICE", device := tmp_path / "davinci_manager")
    assert "driver is missing" in probe.probe().detail
    device.touch()
    assert "set_env.sh has not been sourced" in probe.probe().detail


def test_simulation_is_never_chosen_silently():
    assert examine(FLAGTREE_SIMULATE=" True ")[0]["backend"] != "ascend"
    assert "must be 1 or 0" in examine(FLAGTREE_SIMULATE="maybe")[1]["detail"]
