"""`flagtree check`, run as a user runs it."""

import json
import sys
import textwrap

import pytest

from programs import needs_gpu, run

KERNELS = """\
import subprocess, sys, torch, triton, triton.language as tl

@triton.jit
def double(x_ptr, stride):
    pointers = x_ptr + tl.program_id(0) * stride + tl.arange(0, 64)
    tl.store(pointers, tl.load(pointers) * 2)

@triton.jit
def precise(x_ptr):
    lanes = tl.arange(0, 64)
    tl.store(x_ptr + lanes, tl.load(x_ptr + lanes).to(tl.float64) / 3)

@triton.jit
def product(x_ptr, depth, BLOCK: tl.constexpr):
    square = x_ptr + tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for step in range(depth):
        total = tl.dot(tl.load(square + 16 * step), tl.load(square + 32 * step), total)
    tl.store(square, total)

@triton.jit
def shuffle(x_ptr):
    lanes = tl.arange(0, 64)
    tl.store(x_ptr + lanes, tl.load(x_ptr + (lanes ^ 5)))

x = torch.zeros(1 << 15, dtype=torch.float16)
"""
ALL = "ascend:910B2,nvidia:sm90,rpu"


@pytest.fixture
def check(tmp_path):
    def check(targets, text, *flags, status, backend="cpu"):
        (path := tmp_path / "[bold] kernels.py").write_text(KERNELS + textwrap.dedent(text))
        arguments = "check", "--target", targets, *flags, "--", sys.executable, path
        output = run("-m", "flagtree", *arguments, status=status, FLAGTREE_BACKEND=backend)
        return json.loads(output[output.index("{\n") :]) if flags else output

    return check


def read_table(output):
    rows = [line.split("│")[1:-1] for line in output.splitlines() if line.startswith("│")]
    return [[cell.strip() for cell in row] for row in rows]


def test_a_kernel_that_fits_everywhere_also_in_a_child(check):
    program = """
    double[(2,)](x, 64), double[(3,)](x, 128)
    if len(sys.argv) == 1:
        subprocess.run([sys.executable, __file__, "child"], check=True)
    else:
        double[(2,)](x, 65)
    """
    output = check(" Ascend:910B2, NVIDIA:sm90,rpu,rpu ", program, status=0)
    rows = read_table(output)
    assert [[*row[:3], row[4]] for row in rows] == [
        ["double", "ascend:910B2", "yes, 2 of 2", "HIVM"],
        ["double", "nvidia:sm90", "yes, 2 of 2", "cubin"],
        ["double", "rpu", "yes, 2 of 2", "source only"],
    ]
    limits = [row[3].partition(" of ")[2] for row in rows]
    assert limits == ["192 KiB UB", "227 KiB shared memory", "192 KiB vector memory"]
    assert "launches so far: 2" in output


def test_fp64_is_reported_with_its_line(check):
    output = check(ALL, "precise[(1,)](x)", status=1)
    assert [row[2] for row in read_table(output)] == ["NO, 0 of 1", "yes, 1 of 1", "NO, 0 of 1"]
    errors = [line for line in output.splitlines() if line.startswith("error")]
    assert len(errors) == 2 and all(
        "[bold] kernels.py:11: " in line and "64" in line for line in errors
    )


def test_shared_memory_overflow_is_reported_with_its_line(check):
    report = check("nvidia:sm90", "product[(1,)](x, 2, 128, num_stages=5)", "--json", status=1)
    (kernel,) = report["kernels"]
    assert (report["passed"], report["command_status"], kernel["status"]) == (False, 0, "fails")
    assert (kernel["used_bytes"], kernel["limit_bytes"]) == (5 * 2 * 128 * 128 * 2, 227 << 10)
    assert kernel["cause"].endswith("kernels.py:14: its tiles take too much shared memory")
    assert kernel["constants"] == {"BLOCK": "128"}


def test_autotuning_needs_only_one_configuration_to_fit(check):
    program = """
    configs = [triton.Config({"BLOCK": size}, num_stages=5) for size in (128, 32)]
    triton.autotune(configs, [])(product)[(1,)](x, 2)
    """
    report = check("nvidia:sm90", program, "--json", status=0)
    assert [each["status"] for each in report["kernels"]] == ["skipped by autotuning", "fits"]


def test_warnings(check):
    # The huge tensor is never touched, and so takes no memory.
    program = "shuffle[(1,)](x), double[(1,)](x.as_strided((2,), (0,)), 64)\n"
    program += "double[(0,)](torch.empty(2**31 + 2, dtype=torch.int8), 64)"
    output = check("ascend:910B2", program, status=0)
    first, second = (line for line in output.splitlines() if line.startswith("warning"))
    assert "kernels.py:5: a 32-bit offset may overflow" in first
    assert "kernels.py:24: slow" in second


@pytest.mark.parametrize(
    "targets, program, status, message",
    [
        ("rpu", "", 1, "launched no Triton kernel"),
        ("rpu", "double[(1,)](x, 64); sys.exit(3)", 1, "ended with status 3"),
        ("nvidia:sm9", "", 2, "unknown NVIDIA chip 'sm9'"),
    ],
)
def test_other_failures(check, targets, program, status, message):
    assert message in check(targets, program, status=status)


def test_each_tuning_needs_its_own_configuration_to_fit(check):
    program = """
    configs = [triton.Config({"BLOCK": size}, num_stages=5) for size in (128, 32)]
    prune = {"early_config_prune": lambda given, named, **_: [given[named["depth"] % 2]]}
    tuned = triton.autotune(configs, ["depth"], prune)(product)
    tuned[(1,)](x, 3), tuned[(1,)](x, 2)
    """
    report = check("nvidia:sm90", program, "--json", status=1)
    assert [each["status"] for each in report["kernels"]] == ["fails", "fits"]


def test_each_target_takes_its_own_branches(check):
    program = """
    @triton.jit
    def picky(x_ptr):
        tl.static_assert(not tl.target_info.cuda_capability_geq(9, 0), "too new")
    picky[(1,)](x)
    """
    report = check("nvidia:sm80,nvidia:sm90", program, "--json", status=1)
    old, new = report["kernels"]
    assert old["status"] == "fits"
    assert new["cause"].endswith("kernels.py:30: static_assert failed. too new")


def test_a_kernel_that_the_host_refuses_is_still_checked(check):
    program = """
    @triton.jit
    def move(x_ptr):
        x = tl.load(x_ptr)
        tl.store(x_ptr, tl.inline_asm_elementwise("mov.b16 $0, $1;", "=h,h", [x], x.dtype, True, 1))
    try:
        move[(1,)](x)
    except Exception:
        pass
    """
    assert [row[2] for row in read_table(check(ALL, program, status=1))] == [
        "NO, 0 of 1",
        "yes, 1 of 1",
        "NO, 0 of 1",
    ]


def test_the_other_limits_of_a_gpu(check):
    program = """
    @triton.jit
    def wide(x_ptr):
        rows, columns, k = tl.arange(0, 512)[:, None], tl.arange(0, 256), tl.arange(0, 16)
        a, b = tl.load(x_ptr + rows * 16 + k), tl.load(x_ptr + k[:, None] * 256 + columns)
        tl.store(x_ptr + rows * 256 + columns, tl.dot(a, b))
    double[(1,)](x, 64, num_warps=64)
    wide[(0,)](x, num_warps=8)
    """
    threads, tiles = check("nvidia:sm100", program, "--json", status=1)["kernels"]
    assert threads["cause"].endswith("kernels.py:4: it needs 2048 threads, of at most 1024")
    assert (tiles["status"], tiles["memory"]) == ("fails", "tensor memory")
    assert (tiles["used_bytes"], tiles["limit_bytes"]) == (512 * 256 * 4, 256 << 10)


def test_a_large_tensor_in_a_tuple(check):
    program = """
    @triton.jit
    def first(pair, stride):
        tl.store(pair[0] + tl.program_id(0) * stride, 1)
    first[(0,)]((torch.empty(2**31 + 2, dtype=torch.int8), x), 64)
    """
    assert "kernels.py:30: a 32-bit offset" in check("nvidia:sm90", program, status=0)


def test_a_check_that_is_cut_short_does_not_pass(check):
    program = """
    import os
    double[(1,)](x, 64)
    def end(metadata, **_):
        if metadata["target"].backend == "rpu":
            os._exit(0)
    triton.knobs.compilation.listener = end
    shuffle[(1,)](x)
    """
    assert "ended while a kernel was being checked" in check("rpu", program, status=1)


def test_a_missing_tool_stops_the_check_at_once(check, monkeypatch):
    monkeypatch.setenv("RPU_LLVM_ROOT", "/nowhere")
    assert "RPU_LLVM_ROOT is '/nowhere'" in check("rpu", "", status=2)


def test_a_warm_up_keeps_the_options_that_it_was_given(check):
    program = "product.warmup(x, 2, 128, grid=(1,))[(1, 1, 1)](x, 2, 128)"
    (kernel,) = check("nvidia:sm86", program, "--json", status=1)["kernels"]
    assert kernel["used_bytes"] > kernel["limit_bytes"]


def test_a_remembered_choice_hides_no_configuration(check):
    program = """
    configs = [triton.Config({}, num_stages=stages) for stages in (5, 6)]
    tuned = triton.autotune(configs, ["depth"])(product)
    tuned[(1,)](x, 2, 16), tuned[(1,)](x, 2, 128), tuned[(1,)](x, 2, 16)
    """
    assert read_table(check("nvidia:sm90", program, status=1))[0][2] == "NO, 2 of 4"


def test_lines_are_those_of_this_copy_and_of_helpers(check, tmp_path):
    (tmp_path / "twin.py").write_text(KERNELS)
    (tmp_path / "helper.py").write_text(
        "import triton, triton.language as tl\n@triton.jit\ndef refuse():\n"
        "    tl.static_assert(not tl.target_info.is_cuda())"
    )
    program = """
    import runpy
    from helper import refuse
    @triton.jit
    def call():
        refuse()
    call[(1,)](), shuffle[(1,)](x)
    runpy.run_path(sys.path[0] + "/twin.py")["shuffle"][(1,)](x)
    """
    output = check("cpu,nvidia:sm80", program, status=1)
    assert all(place in output for place in ("twin.py:24: slow", "kernels.py:24: slow"))
    assert "helper.py:4: static_assert failed" in output


def test_an_offset_that_grows_in_a_loop(check):
    program = """
    @triton.jit
    def walk(x_ptr, steps, stride):
        offset = 0
        for _ in range(steps):
            tl.store(x_ptr + offset, 1)
            offset += stride
    walk[(0,)](torch.empty(2**31 + 2, dtype=torch.int8), 9, 64)
    """
    assert "kernels.py:32: a 32-bit offset" in check("cpu", program, status=0)


def test_kernels_of_torch_compile(check, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "2")
    program = """
    from torch._inductor import config
    config.cpu_backend = "triton"
    assert config.compile_threads == 1
    y = torch.randn(100)
    torch.testing.assert_close(torch.compile(lambda y: y.sin() * 2)(y), y.sin() * 2)
    """
    (row,) = read_table(check("nvidia:sm90", program, status=0))
    assert row[0].startswith("triton_poi") and row[4] == "cubin"


def test_a_kernel_without_its_source_is_refused(check):
    program = """
    kernel = double.warmup(x, 64, grid=(1,))
    double.fn = None
    kernel[(1, 1, 1)](x, 64)
    """
    assert "double came from a worker of torch.compile" in check("cpu", program, status=1)


@needs_gpu
def test_a_program_that_runs_on_a_gpu(check, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    program = """
    x = torch.randn(1 << 15, dtype=torch.float16, device="cuda")
    expected = x.clone()
    expected[:128] *= 8
    for stride in (64, 64, 64):
        double[(2,)](x, stride)
    assert torch.equal(x, expected)
    double[(0,)](torch.empty(2**31 + 2, dtype=torch.int8, device="cuda"), 64)

    configs = [triton.Config({"BLOCK": size}, num_stages=5) for size in (128, 32)]
    tuned = triton.autotune(configs, [])(product)
    tuned[(1,)](x.zero_(), 2), tuned[(1,)](x, 2)

    y = torch.randn(1000, device="cuda")
    torch.testing.assert_close(torch.compile(lambda y: y.sin() * 2)(y), y.sin() * 2)
    """
    report = check("cpu,nvidia:sm80", program, "--json", status=0, backend="nvidia")
    found = sorted(
        (each["kernel"].partition("_fused")[0], each["status"], "kernels.py:5: a 32" in str(each))
        for each in report["kernels"]
        if each["target"] == "nvidia:sm80"
    )
    # How many configurations torch.compile tries is its own affair.
    assert found[:5] == [
        ("double", "fits", False),
        ("double", "fits", True),
        ("product", "fits", False),
        ("product", "skipped by autotuning", False),
        ("triton_poi", "fits", False),
    ]
    assert set(found[5:]) <= {found[4]} and len(report["kernels"]) == 2 * len(found)
