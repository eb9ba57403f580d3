"""`flagtree explain`, run as a user runs it."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from programs import needs_gpu, run

KERNELS = """\
import subprocess, sys, torch, triton, triton.language as tl

@triton.jit
def lookup(x_ptr, index_ptr, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    index = tl.load(index_ptr + lanes)
    x = tl.load(x_ptr + index)  # [bold]as typed[/bold]
    tl.store(x_ptr + lanes, x)

@triton.jit
def product(a_ptr, b_ptr, out_ptr, depth, BLOCK: tl.constexpr):
    rows, columns = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, depth, BLOCK):
        a = tl.load(a_ptr + rows * depth + k + columns, k + columns < depth, 0.0)
        b = tl.load(b_ptr + (k + rows) * BLOCK + columns, k + rows < depth, 0.0)
        total = tl.dot(a, b, total)
    tl.store(out_ptr + rows * BLOCK + columns, total)

x, index = torch.zeros(1 << 15, dtype=torch.float16), torch.zeros(64, dtype=torch.int32)
"""
FLAGTREE = sys.executable, "-m", "flagtree"


@pytest.fixture
def write(tmp_path):
    def write(text, name="[bold] kernels.py"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(KERNELS + textwrap.dedent(text))
        return path

    return write


def explain(program, *flags, status=0, **environment):
    """The report, which must be all that is on standard output."""
    finished = subprocess.run(
        [*FLAGTREE, "explain", *flags, "--json", "--", sys.executable, program],
        env=os.environ | {"FLAGTREE_BACKEND": "cpu"} | environment, capture_output=True, text=True,
    )  # fmt: skip
    assert finished.returncode == status, finished.stderr
    return json.loads(finished.stdout)


def said(kernel, line):
    """What the remarks on one line say."""
    remarks = [each for each in kernel["remarks"] if each["place"].endswith(f".py:{line}")]
    return "\n".join("{status} {topic}: {message}".format(**each) for each in remarks)


def test_the_text_shows_each_line_as_typed(write):
    program = write("lookup[(1,)](x, index, 64)")
    command = "explain", "--", sys.executable, program
    output = run("-m", "flagtree", *command, FLAGTREE_BACKEND="cpu")
    assert f"lookup ({program}:4) on cpu:" in output and "\n  BLOCK=64\n" in output
    assert (
        f"  {program}:7: x = tl.load(x_ptr + index)  # [bold]as typed[/bold]\n"
        "      declined strided block: the load is a gather: "
        "its addresses depend on a tile of loaded values (line 6)\n"
        "      advice   where one index"
    ) in output


def test_children_and_copies_with_a_warm_cache(write):
    helper = (
        "import triton, triton.language as tl\n@triton.jit\ndef clear(p):\n    tl.store(p, 0)\n"
    )
    text = """
    import helper
    @triton.jit
    def call(x_ptr):
        helper.clear(x_ptr + tl.arange(0, 64))
    print("not JSON")
    lookup[(1,)](x, index, 64)
    if len(sys.argv) == 1:
        subprocess.run([sys.executable, __file__, "child"], check=True)
    else:
        call[(1,)](x)
    """
    first, copy = write(text, "first/one.py"), write(text, "second/two.py")
    for program in (first, copy):
        program.with_name("helper.py").write_text(helper)
    run(first, FLAGTREE_BACKEND="cpu")
    call, lookup = explain(copy)["kernels"]
    assert {each["place"] for each in lookup["remarks"]} == {f"{copy}:{n}" for n in (6, 7, 8)}
    assert {(each["place"], each["line"]) for each in call["remarks"]} == {
        (f"{copy.with_name('helper.py')}:4", "tl.store(p, 0)")
    }


def test_every_backend_makes_its_own_remarks(write):
    program = write("lookup[(1,)](x, index, 64), product[(1,)](x, x, x, 64, 32)")
    kernels = explain(program, "--target", "cpu:avx512,ascend:910B2,rpu")["kernels"]
    for kernel in kernels[:3]:
        assert "declined strided block" in said(kernel, 7) and " at a time" in said(kernel, 7)
    ascend, cpu, rpu = kernels[3:]
    assert "done block copy" in said(ascend, 15) and "stays in the cube unit" in said(ascend, 17)
    assert "full tile in place" in said(cpu, 15) and "avx512_widened_f16" in said(cpu, 17)
    assert "16 contiguous" in said(rpu, 15) and "done matrix unit" in said(rpu, 17)


def test_large_tiles_and_a_failure_with_its_line(write):
    text = """
    @triton.jit
    def walk(x_ptr, steps):
        pointers = x_ptr + tl.arange(0, 16384)
        total = tl.load(pointers)
        for _ in range(steps):
            total *= total
        tl.store(pointers, total)
    walk[(1,)](x.float(), 2)
    """
    ascend, rpu = explain(write(text), "--target", "ascend:910B2,rpu")["kernels"]
    assert "spilled to global memory" in said(ascend, 26) and "sub-tiles" in said(ascend, 28)
    assert rpu["status"] == "fails" and "kernels.py:25: the RPU cannot load" in rpu["cause"]


def test_a_target_gets_what_a_launch_there_would(write):
    text = """
    def show(metadata, **_):
        if metadata["target"].backend == "cuda":
            open(__file__ + ".log", "a").write(f"{metadata['argument_divisors'][3]} ")
    triton.knobs.compilation.listener = show
    for depth in (72, 72, 68):
        product[(1,)](x, x, x, depth, 32)
    """
    kernels = explain(program := write(text), "--target", "nvidia:sm90")["kernels"]
    assert {each["status"] for each in kernels} == {"compiled"}
    assert set(program.with_suffix(".py.log").read_text().split()) == {"8", "4"}


def test_autotuning_shows_the_choice_or_else_every_configuration(write):
    text = """
    configs = [triton.Config({"BLOCK": size}, num_stages=5) for size in (16, 32, 256)]
    times = iter([2, 1, 3])
    tuned = triton.autotune(configs, [], do_bench=lambda call, **_: call() or [next(times)] * 3)
    tuned = tuned(product)
    x = x.repeat(2)
    tuned[(1,)](x, x, x, 128), tuned[(1,)](x, x, x, 128)
    """
    (chosen,) = explain(program := write(text))["kernels"]
    assert (chosen["constants"], chosen["options"]) == ({"BLOCK": "32"}, {"num_stages": "5"})
    kernels = explain(program, "--target", "rpu")["kernels"]
    assert {each["constants"]["BLOCK"]: each["status"] for each in kernels} == {
        "16": "compiled",
        "32": "compiled",
        "256": "skipped by autotuning",
    }


def test_a_substitute_is_what_ran(write):
    text = """
    own, other = (lookup.warmup(x, index, size, grid=(1,)) for size in (16, 32))
    own[(1, 1, 1)]
    own._run = lambda *call: other
    lookup[(1,)](x, index, 16)
    """
    (kernel,) = explain(write(text))["kernels"]
    assert kernel["constants"] == {"BLOCK": "32"}


def test_backends_with_no_remarks_or_remarks_on_the_whole_kernel(write):
    text = """
    from flagtree_cpu.compiler import CpuBackend
    def get_stages(backend, options, stock=CpuBackend.get_stages):
        *stages, (name, last) = stock(backend, options)
        def finish(code, metadata):
            del metadata["remarks"]
            if options.num_warps == 1:
                whole = {"place": "", "topic": "all", "status": "done", "message": "fine"}
                metadata["remarks"] = [whole, whole | {"place": "unknown location"}]
            return last(code, metadata)
        return [*stages, (name, finish)]
    CpuBackend.get_stages = get_stages
    lookup[(1,)](x, index, 8, num_warps=1), lookup[(1,)](x, index, 8, num_warps=2)
    """
    output = run("-m", "flagtree", "explain", "--", sys.executable, write(text),
                 FLAGTREE_BACKEND="cpu")  # fmt: skip
    assert output.count("BLOCK: tl.constexpr):\n      done     all: fine\n\n") == 1
    assert "num_warps=2\n  the backend's compiler made no remarks" in output


def test_failures(write):
    report = explain(write(""), status=1)
    assert report["problems"] == ["the command launched no Triton kernel"]
    report = explain(write("lookup[(1,)](x, index, 0)"), status=1)
    (kernel,) = report["kernels"]
    assert report["problems"] == ["the command ended with status 1"]
    assert kernel["status"] == "fails" and "kernels.py:5: arange's end" in kernel["cause"]


@pytest.mark.parametrize("order", [1, -1])
def test_check_and_explain_combine(write, order):
    outer, inner = [("check", "--target", "rpu", "--"), ("explain", "--")][::order]
    program = sys.executable, write("lookup[(1,)](x, index, 64)")
    output = run("-m", "flagtree", *outer, *FLAGTREE, *inner, *program, FLAGTREE_BACKEND="cpu")
    assert "yes, 1 of 1" in output and "the load is a gather" in output


def test_kernels_of_torch_compile(write, tmp_path):
    text = """
    torch._inductor.config.cpu_backend = "triton"
    torch.compile(lambda y: y.sin() * 2)(torch.randn(100))
    """
    program = write("import torch._inductor.config" + textwrap.dedent(text))
    for _ in ("cold", "warm"):
        (kernel,) = explain(program, TORCHINDUCTOR_CACHE_DIR=str(tmp_path))["kernels"]
        assert kernel["kernel"].startswith("triton_poi")
        assert "tl.load(" in kernel["remarks"][0]["line"]


@needs_gpu
def test_each_variant_that_runs_on_a_gpu(write):
    text = """
    x = x.cuda()
    for depth in (72, 67):
        product[(1,)](x, x, x, depth, 64)
    """
    aligned, ragged = explain(write(text), FLAGTREE_BACKEND="nvidia")["kernels"]
    assert aligned["target"].startswith("nvidia:sm") and aligned["remarks"] != ragged["remarks"]
