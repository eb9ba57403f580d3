"""`flagtree bundle`, and serving from a bundle, on the CPU."""

import json
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flagtree import triton_compat
from programs import ADD_KERNEL, ROOT, run

SUPPORT = ROOT / "tests/support"
PROGRAM = SUPPORT / "bundled_program.py"
TALL, SQUARE = {"BLOCK_M": 64, "BLOCK_N": 16}, {"BLOCK_M": 32, "BLOCK_N": 32}
SMALL = {"BLOCK_M": 16, "BLOCK_N": 16}
QUIET = {"PYTHONWARNINGS": "ignore", "FLAGTREE_BACKEND": "cpu"}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs SSE2")


def bundle(*arguments, **options):
    return run("-m", "flagtree", "bundle", *arguments, **QUIET | options)


def record(folder, *arguments, program=PROGRAM, options=(), **settings):
    return bundle("record", folder, *options, "--", sys.executable, program, *arguments, **settings)


def serve(folder, *arguments, program=PROGRAM, **settings):
    """Triton's cache cannot even be made."""
    defaults = {"FLAGTREE_ON_MISS": "error", "TRITON_CACHE_DIR": "/dev/null/cache"}
    return run(program, *arguments, FLAGTREE_BUNDLE=folder, **QUIET | defaults | settings)


def read_report(output):
    return json.loads(output.splitlines()[-1])


def list_files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    record(folder / "first", 64, 16)
    return (folder / "first").rename(folder / "a moved bundle")


@pytest.fixture
def copy(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "copy")


@pytest.fixture
def edit(tmp_path):
    def edit(old, new):
        assert old in PROGRAM.read_text()
        (tmp_path / "elsewhere.py").write_text(PROGRAM.read_text().replace(old, new, 1))
        return tmp_path / "elsewhere.py"

    return edit


def test_other_sizes_need_no_compilation_and_no_timing(recorded):
    before = list_files(recorded)
    report = read_report(serve(recorded, 64, 16, 1, 7, 48, 100, 1023, FLAGTREE_ON_MISS=" Error "))
    # 48 is nearer to 64, whose choice the autotuner prunes there.
    choices = [TALL, SQUARE, SQUARE, SQUARE, SQUARE, TALL, TALL]
    assert report == {"compiled": 0, "timed": 0, "choices": choices}
    assert list_files(recorded) == before


def test_lines_may_move(recorded, edit):
    program = edit("    i = tl.program_id(0)", "    # A comment.\n\n    i = tl.program_id( 0 )")
    assert read_report(serve(recorded, 64, program=program))["compiled"] == 0


@pytest.mark.parametrize(
    "old, new, difference",
    [
        ("x * FACTOR", "FACTOR * x", "its code has changed"),
        ("tl.constexpr(2)", "tl.constexpr(3)", "its code has changed"),
        ("BLOCK=64", "BLOCK=128", "BLOCK is 128, not 64"),
        ("BLOCK=64", "BLOCK=64, debug=True", "the option debug is True, not unset"),
        ("(x, out, size", "(x.double(), out, size", "x_ptr is *fp64, not *fp32"),
    ],
)
def test_a_miss_names_what_differs(recorded, edit, old, new, difference):
    output = serve(recorded, 64, program=edit(old, new), status=1)
    assert "flagtree.BundleError" in output and "lacks the kernel double" in output
    assert difference in output


@pytest.mark.parametrize("policy, warns", [("", False), ("warn", True)])
def test_a_miss_may_compile_without_a_cache(recorded, edit, policy, warns):
    program = edit("tl.constexpr(2)", "tl.constexpr(3)")
    output = serve(recorded, 64, program=program, FLAGTREE_ON_MISS=policy)
    assert read_report(output) == {"compiled": 1, "timed": 0, "choices": [TALL]}
    assert ("lacks the kernel double" in output) == warns


ROWS_PROGRAM = """
import sys, torch, triton, triton.language as tl

@triton.jit
def double(SHAPE: tl.constexpr, x_ptr, stride, step):
    pointers = x_ptr + tl.program_id(0) * stride + tl.arange(0, SHAPE[1]) * step
    tl.store(pointers, 2 * tl.load(pointers))

launches = {"small": (6, 64), "large": (4, 2**29 + 16), "overflowing": (6, 2**29 + 16)}
for count, stride in map(launches.get, sys.argv[1:]):
    rows = torch.empty(5 * stride + 64, dtype=torch.int8).as_strided((6, 64), (stride, 1))
    expected = rows.copy_(torch.randint(-50, 50, (6, 64))).clone()
    expected[:count] *= 2
    kernel = double[(count,)]((1, 64), rows, stride, 1)
    assert torch.equal(rows, expected)
    print(getattr(kernel.metadata, "has_wide_offsets", False))
"""


@pytest.mark.parametrize("first", ["small", "large", "overflowing"])
def test_tensors_may_grow_past_32_bit_offsets(tmp_path, first):
    (program := tmp_path / "program.py").write_text(ROWS_PROGRAM)
    record(tmp_path / "bundle", first, program=program)
    output = serve(tmp_path / "bundle", *["small", "large", "overflowing"] * 2, program=program)
    widths = [line for line in output.splitlines() if line in ("True", "False")]
    assert widths == ["False", "False", "True"] * 2 and output.count("32-bit offset") == 1


def test_launches_stay_native(recorded, tmp_path):
    (program := tmp_path / "program.py").write_text(
        "import bundled_program, sys\n"
        "bundled_program.run(100), bundled_program.run(100)\n"
        "files = []\n"
        "sys.setprofile(lambda frame, *_: files.append(frame.f_code.co_filename))\n"
        "bundled_program.run(100)\n"
        "assert files and not [each for each in files if 'flagtree/triton_compat' in each]"
    )
    serve(recorded, program=program, PYTHONPATH=SUPPORT)


@pytest.mark.parametrize(
    "pattern, change",
    [
        ("kernels/*/double/*/*/kernel.obj", lambda data: data[:-1]),
        ("kernels/*/double/*/*/kernel.json", lambda data: data.replace(b"d", b"e")),
        ("kernels/*/matmul/*/*/SHA256SUMS", lambda data: data[:77]),
        ("choices/*/*/*/*/entry.json", lambda data: data.replace(b"64", b"16")),
    ],
)
def test_damage_is_refused_and_recording_repairs_it(copy, pattern, change):
    for path in copy.glob(pattern):
        path.write_bytes(change(path.read_bytes()))
    assert "is damaged" in serve(copy, 64, status=1, FLAGTREE_ON_MISS="compile")
    assert "is damaged" in bundle("show", copy, status=1)
    record(copy, 64, 16)
    assert not json.loads(bundle("show", copy, "--json"))["problems"]


@pytest.mark.parametrize(
    "manifest, message",
    [("", "truncated or altered"), ('{"format": 2}', "has format 2"), (None, "is no bundle")],
)
def test_a_bad_manifest_is_refused(copy, manifest, message):
    (copy / "bundle.json").unlink()
    if manifest is not None:
        (copy / "bundle.json").write_text(manifest)
    assert message in bundle("show", copy, status=2)


@on_x86
def test_another_instruction_set_needs_its_own_recording(copy):
    settings = {"FLAGTREE_CPU_ISA": "sse2", "FLAGTREE_ON_MISS": "compile"}
    assert "and this is cpu:sse2" in serve(copy, 64, status=1, **settings)
    record(copy, 64, options=["--target", "CPU:sse2"])
    report = read_report(serve(copy, 64, 33, FLAGTREE_CPU_ISA="sse2"))
    assert report == {"compiled": 0, "timed": 0, "choices": [SMALL, SMALL]}


def test_recordings_at_once_agree_and_lose_nothing(copy):
    before = list_files(copy)
    (copy / "kernels/.draft-of-an-interrupted-one").mkdir()
    with ThreadPoolExecutor() as threads:
        outputs = threads.map(lambda order: record(copy, 64, 200, order), ["--first", "--last"])
    lines = (line for each in outputs for line in each.splitlines() if line.startswith("{"))
    first, second = (json.loads(line)["choices"] for line in lines)
    assert first == second == read_report(serve(copy, 64, 200))["choices"] and first[0] == TALL
    assert list_files(copy).items() > before.items()


def test_ranks_make_the_same_choices(recorded, tmp_path):
    (program := tmp_path / "rank.py").write_text(
        "import bundled_program, torch.distributed as dist\n"
        "dist.init_process_group('gloo')\n"
        "sizes = [70, 20, 300][:: 1 - 2 * dist.get_rank()]\n"
        "dist.all_gather_object(both := [0, 0], {n: bundled_program.run(n) for n in sizes})\n"
        f"assert both[0] == both[1] == {{70: {TALL}, 20: {SQUARE}, 300: {TALL}}}\n"
        "dist.destroy_process_group()"
    )
    ranks = "torch.distributed.run", "--standalone", "--nproc-per-node=2", program
    serve(recorded, *ranks, program="-m", PYTHONPATH=SUPPORT, GLOO_SOCKET_IFNAME="lo")


def test_show_lists_the_content(recorded):
    report = json.loads(bundle("show", recorded, "--json"))
    doubles = [each for each in report["kernels"] if each["name"] == "double"]
    assert {(len(each["ones"]), len(each["divisors"])) for each in doubles} == {
        (2, 3),
        (2, 0),
        (0, 0),
    }
    assert sorted(each["key"]["M"] for each in report["choices"]) == [16, 64]
    assert "BLOCK_M=64, BLOCK_N=16" in bundle("show", recorded)


def test_a_c_program_runs_an_export(tmp_path):
    record(tmp_path / "bundle", 64)
    bundle("export", tmp_path / "bundle", tmp_path / "first")
    out = (tmp_path / "first").rename(tmp_path / "the export")
    command = ["cc", "-Wall", "-Werror", "-I", out, SUPPORT / "exported_matmul.c", "-L", out]
    subprocess.run([*command, "-lkernels", "-o", out / "main"], check=True)
    printed = subprocess.check_output([out / "main"], env={"LD_LIBRARY_PATH": out}, text=True)
    assert f"{PROGRAM}:25: illegal memory access" in printed


def test_tritons_own_tool_points_to_export(tmp_path):
    (program := tmp_path / "kernel.py").write_text(ADD_KERNEL)
    arguments = "-n", "add_one", "-s", "*fp32, i32, 64", "-g", "1,1,1", "-o", tmp_path / "out"
    output = run("-m", "triton.tools.compile", program, *arguments, status=1, **QUIET)
    assert "flagtree bundle export" in output


@on_x86
def test_format_1_opens_whole(tmp_path):
    """tests/released/README.md says how the sample was made. It must never be made again."""
    sample, settings = ROOT / "tests/released/bundle-1", {"FLAGTREE_CPU_ISA": "sse2"}
    report = json.loads(bundle("show", sample, "--json"))
    assert (len(report["kernels"]), len(report["choices"]), report["problems"]) == (7, 2, [])
    bundle("export", sample, tmp_path)
    if "{}.{}".format(*triton_compat.release()) in {each["triton"] for each in report["kernels"]}:
        report = read_report(serve(sample, 64, 77, **settings))
        assert report == {"compiled": 0, "timed": 0, "choices": [TALL, TALL]}
