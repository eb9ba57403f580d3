"""`flagtree run --as`: an unmodified program for an NPU or a GPU, on a machine without one."""

import json
import sys
import textwrap

import pytest

from programs import ADD_KERNEL, run

TORCH = """
import copy, pickle, subprocess, sys, threading
import pytest, torch

def test_the_device_is_described():
    import torch_npu

    assert torch.npu.is_available() and torch.npu.device_count() == 1 and torch_npu.npu is torch.npu
    assert torch.npu.get_device_properties(0).vector_core_num == 40
    assert torch.accelerator.current_accelerator().type == "npu"
    with pytest.raises(RuntimeError, match="no npu:1"):
        torch.npu.set_device(1)
    with pytest.raises(AttributeError, match="does not emulate torch_npu.profiler"):
        torch_npu.profiler
    from torch_npu import hifloat8, npu_rms_norm
    with pytest.raises(NotImplementedError, match="does not emulate torch_npu.npu_rms_norm"):
        npu_rms_norm(hifloat8)

def test_a_move_copies_and_a_view_does_not():
    host = torch.randn(4, 6)
    x = host.npu()
    x.T[1].zero_()
    assert str(x.device) == "npu:0" and x.is_npu and host[:, 1].all()
    assert torch.equal(x.cpu(), host.index_fill(1, torch.tensor(1), 0))
    for twin in copy.deepcopy(x), pickle.loads(pickle.dumps(x)):
        assert twin.is_npu and torch.equal(twin, x) and twin.data_ptr() != x.data_ptr()
    assert torch.add(x, 1, out=torch.empty(0, device="npu")).tolist() == (x.cpu() + 1).tolist()
    z = torch.randn(3, dtype=torch.cfloat)
    assert torch.equal(z.npu().conj().cpu(), z.conj())
    assert torch.equal(z.npu().conj().imag.cpu(), -z.imag)
    with torch.device("npu"):
        assert torch.ones(2).is_npu and torch.tensor([1, 2]).cumsum(0).tolist() == [1, 3]

@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float16, torch.float64])
def test_numbers_as_operands(dtype):
    x = torch.arange(1, 9).to(dtype)
    cases = lambda x: [x % 3, x % 2.1, 7 % x, x.fmod(3), x * 0.1, x.copysign(-1), x.long() << 2]
    for found, expected in zip(cases(x.npu()), cases(x)):
        torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=0)

def test_pinned_memory_is_the_hosts():
    for host in torch.tensor([1.0], pin_memory=True), torch.ones(1).pin_memory():
        assert host.is_cpu and host.to("npu", non_blocking=True).item() == 1

def test_a_shift_within_a_tensor():
    x = (host := torch.randn(2, 5, 3)).npu()
    x[:, 1:] = x[:, :-1]
    assert torch.equal(x[:, 1:].cpu(), host[:, :-1]) and x.copy_(2).sum() == 60

def test_training_gives_the_hosts_gradients():
    layers = torch.nn.Conv1d(4, 4, 1), torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0)
    model, x = torch.nn.Sequential(*layers), torch.randn(3, 4, 8)
    twin = copy.deepcopy(model).npu()
    model(x).pow(3).sum().backward(), twin(x.npu()).pow(3).sum().backward()
    for first, second in zip(model.parameters(), twin.parameters()):
        torch.testing.assert_close(first.grad, second.grad.cpu(), rtol=1e-4, atol=1e-4)
    with torch.autocast("npu", torch.bfloat16):
        y = twin[0](x.npu())
        assert y.dtype == torch.bfloat16 and y.softmax(0).dtype == torch.float32

def test_generators():
    torch.manual_seed(1)
    state, host = torch.npu.get_rng_state(), torch.get_rng_state()
    first, second = torch.randn(9, device="npu"), torch.randn(9, device="npu")
    assert not torch.equal(first, second) and torch.equal(host, torch.get_rng_state())
    torch.npu.set_rng_state(state)
    own = torch.Generator("npu").manual_seed(1)
    assert isinstance(own, torch.Generator) and own.device.type == "npu"
    assert torch.equal(torch.randn(9, device="npu", generator=own), first)
    assert torch.equal(torch.randn(9, device="npu"), first)

def test_streams_threads_and_children():
    start, end, stream = torch.npu.Event(True), torch.npu.Event(True), torch.npu.Stream()
    with torch.npu.stream(stream):
        start.record(), end.record(), torch.accelerator.synchronize()
    assert start.elapsed_time(end) >= 0
    made = []
    thread = threading.Thread(target=lambda: made.append(torch.ones(2).npu()))
    thread.start(), thread.join()
    assert made[0].is_npu
    child = "import torch_npu, torch; torch.ones(1).npu()"
    subprocess.run([sys.executable, "-c", child], check=True)
"""

CUDA = """
import ctypes, importlib, subprocess, sys
import pytest

def test_the_device_is_described():
    assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (8, 6)
    driver = triton.runtime.driver.active
    assert driver.get_current_target().arch == 86
    assert driver.utils.get_device_properties(0)["max_shared_mem"] == 99 << 10
    with pytest.raises(NotImplementedError, match="does not emulate torch.cuda.CUDAGraph"):
        torch.cuda.CUDAGraph()

def test_tensors_say_cuda():
    x = torch.randn(4, 4, device="cuda", requires_grad=True)
    with torch.autocast("cuda", torch.bfloat16):
        y = x @ torch.eye(4).cuda()
    y.sum().backward()
    assert y.dtype == torch.bfloat16 and x.grad.is_cuda and str(x.grad.device) == "cuda:0"
    assert torch.equal(x.grad.cpu(), torch.ones(4, 4))

@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_references_round_once_as_on_a_device(dtype):
    x, w, labels = torch.randn(8, 4000).to(dtype), torch.randn(4000, 3).to(dtype), torch.arange(8)
    cases = lambda x, w, labels: [
        x.log_softmax(1), torch.addmm(w[0], x, w, alpha=2), torch.mm(x, w, out=x.new_empty(0)),
        torch.nn.functional.nll_loss(x, labels, reduction="sum"),
    ]
    exact = cases(x.double(), w.double(), labels)
    for found, expected in zip(cases(x.cuda(), w.cuda(), labels.cuda()), exact):
        step = torch.finfo(dtype).eps
        torch.testing.assert_close(found.cpu(), expected.to(dtype), rtol=step, atol=1e-3)

def test_kernels_are_compiled_for_the_chip_and_run():
    assert "sm_86" in check_add("cuda").asm["ptx"]
    with pytest.raises(ValueError, match="cannot be accessed"):
        check_add("cpu")

@triton.jit
def square(x_ptr, SIZE: tl.constexpr):
    pointers = x_ptr + tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(pointers, tl.dot(tl.load(pointers), tl.load(pointers + SIZE * SIZE)))

def test_a_kernel_must_fit_the_chip():
    with pytest.raises(triton.OutOfResources, match="shared memory"):
        square[(1,)](torch.ones(2, 128, 128, device="cuda"), 128, num_warps=8)

@triton.jit
def apply(x_ptr, PTX: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, 64))
    y = tl.inline_asm_elementwise(PTX, "=r,r", [x], tl.float32, is_pure=True, pack=1)
    tl.store(x_ptr + tl.arange(0, 64), y)

def test_inline_ptx():
    text = "{ .reg .pred p; setp.lt.f32 p, $1, -0.5; ex2.approx.ftz.f32 $0, $1; "
    text += "@!p fma.rn.f32 $0, $0, 0f40000000, $1; xor.b32 $0, $0, 0x80000000; }"
    x = torch.randn(64)
    apply[(1,)](y := x.cuda(), text)
    torch.testing.assert_close(y.cpu(), -torch.where(x < -0.5, x.exp2(), 2 * x.exp2() + x))
    with pytest.raises(RuntimeError, match="cannot be emulated: brev.b32"):
        apply[(1,)](y, "brev.b32 $0, $1;")

def test_torch_compile_runs_eagerly():
    assert torch.compile(lambda x: x + 1, fullgraph=True)(torch.ones(2).cuda()).tolist() == [2, 2]

def test_nvml_finds_the_device():
    library, count = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_uint()
    assert library.nvmlDeviceGetCount_v2(ctypes.byref(count)) == 0 and count.value == 1
    assert ctypes.CDLL(None).abs(-3) == 3

def test_an_extension_that_needs_cuda_refuses_calls(tmp_path, monkeypatch):
    (tmp_path / "empty.c").write_text("int unused;")
    for name, needs in ("libcudart_none.so", []), ("operators.so", ["-L.", "-lcudart_none"]):
        command = ["gcc", "-shared", "-Wl,--no-as-needed", "empty.c", *needs, "-o", name]
        subprocess.run(command, cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(NotImplementedError, match="does not emulate operators.add"):
        importlib.import_module("operators").add(1, 2)
"""

TUNED = """
@triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 64, 128)], [])
@triton.jit
def tuned(x_ptr, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK > 8)
    tl.store(x_ptr + tl.arange(0, BLOCK), tl.load(x_ptr + tl.arange(0, BLOCK)) + 1)

tuned[(1,)](x := torch.zeros(128, device="npu"))
print("ran", "once" if x.tolist() == [1] * 64 + [0] * 64 else "often")
"""


def flagtree(*arguments, **options):
    return run("-m", "flagtree", *arguments, **options)


@pytest.fixture
def write(tmp_path):
    def write(*parts, name="program.py"):
        (tmp_path / name).write_text("\n".join(map(textwrap.dedent, parts)))
        return tmp_path / name

    return write


def test_torch_sees_the_device(write):
    tests = "-m", "pytest", "-q", "-p", "no:cacheprovider", write(TORCH, name="test_torch.py")
    output = flagtree("run", "--as", " Ascend:910b3 ", "--", sys.executable, *tests)
    assert "11 passed" in output and output.count("flagtree: emulating") == 1


def test_torch_sees_a_gpu(write):
    file = write(ADD_KERNEL, CUDA, name="test_cuda.py")
    tests = "-m", "pytest", "-q", "-p", "no:cacheprovider", file
    assert "11 passed" in flagtree("run", "--as", "nvidia:sm86", "--", sys.executable, *tests)


def test_check_warns_of_questions_about_the_device(write):
    program = write(ADD_KERNEL, "torch.cuda.is_available(), check_add()")
    output = flagtree("check", "--target", "nvidia:sm86", "--", sys.executable, program)
    assert f"warning: {program}:17: the program uses torch.cuda.is_available" in output


def test_kernels_run_and_take_only_the_devices_tensors(write):
    program = write(ADD_KERNEL, TUNED, "print(check_add('npu').metadata.target)", "check_add()")
    output = flagtree("run", "--as", "ascend:910B4", "--", sys.executable, program, status=1)
    assert (
        "ran once" in output and "arch='Ascend910B4'" in output and "cannot be accessed" in output
    )


def test_all_configurations_on_request(write):
    command = sys.executable, write(ADD_KERNEL, TUNED)
    assert "ran often" in flagtree("run", "--as", "ascend", "--autotune", "--", *command)


def test_check_takes_the_chip_as_its_target(write):
    command = sys.executable, write(ADD_KERNEL, "check_add('npu')")
    output = flagtree("check", "--as", "ascend:910B2", "--json", "--", *command)
    report = json.loads(output[output.index("{\n") :])
    assert report["passed"] and [each["target"] for each in report["kernels"]] == ["ascend:910B2"]


@pytest.mark.parametrize(
    "chip, command, message",
    [
        ("rpu", "true", "cannot emulate"),
        ("ascend:310", "true", "unknown Ascend chip"),
        ("ascend:910B2,ascend:910B3", "true", "one chip"),
        ("ascend", "no such program", "cannot run 'no such program'"),
    ],
)
def test_refusals(chip, command, message):
    assert message in flagtree("run", "--as", chip, "--", command, status=2)
