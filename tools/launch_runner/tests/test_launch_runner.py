"""launch_kernel_runner as its users call it, against the host model."""

import os
import re
import resource
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import host_model

HERE = Path(__file__).parent
X, Y = np.random.default_rng(0).standard_normal((2, 12 * 256)).astype(np.float16)
INPUTS = ["in:512:x", "in:512:y"]
SCRATCHPAD = 8 * 2**20 - 1024
INTEGERS = {"u16": "<H", "i16": "<h", "u32": "<I", "i32": "<i"}


def program(name):
    return host_model.compile_kernel(HERE / "support/kernels.rc", name)


def call(*words, runner=None, **options):
    command = [runner or host_model.runner(), *words]
    return subprocess.run(command, capture_output=True, errors="replace", **options)


def succeed(name, *words, **options):
    done = call(program(name), name, *words, **options)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def read(path):
    return np.fromfile(path, np.float16)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.tofile("x")
    Y.tofile("y")
    Path("old").write_bytes(b"an earlier result")


@pytest.fixture
def fails(files):
    """Expects an exit code and a message, and that no file changes or appears."""

    def check(code, message, *words, **options):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        done = call(*words, **options)
        assert done.returncode == code, done.stderr
        assert message in done.stderr
        assert {path: path.read_bytes() for path in Path().iterdir()} == before

    return check


def test_published_command_line(files):
    succeed("add", "out:512:sum", *INPUTS)
    assert_array_equal(read("sum"), (X + Y)[:256])


def test_grid(files):
    size = X.nbytes
    succeed("add", "--grid", "2,3,2", f"out:{size}:sum", f"in:{size}:x", f"in:{size}:y")
    assert_array_equal(read("sum"), X + Y)


def test_inout_keeps_what_the_kernel_leaves_and_out_starts_as_zeros(files):
    succeed("add", "inout:1024:x", "in:512:y", "out:512:with:colons")
    assert_array_equal(read("x"), np.append(Y[:256], X[256:512]))
    assert_array_equal(read("with:colons"), np.zeros(256))


def test_buffers_are_padded_with_zeros_to_256_bytes(files):
    succeed("add", "out:510:sum", "in:258:x", "in:512:y")
    assert_array_equal(read("sum"), (np.where(np.arange(256) < 129, X[:256], 0) + Y[:256])[:255])


def test_pointers_into_one_buffer(files):
    succeed("add", "hold:1540:x", "at:0:1028", "at:0:0", "at:0:514")
    assert_array_equal(read("x"), np.append(X[:514], X[:256] + X[257:513]))


def test_ddr_holds_more_than_the_scratchpad(files):
    np.append(np.zeros(128 * 70000, np.float16), X[:256]).tofile("large")
    succeed("copy_ddr", "ddr-out:512:copy", f"ddr-in:{256 * 70002}:large", "u32:70000")
    assert_array_equal(read("copy"), X[:256])


def test_outputs_go_through_links_and_devices(files):
    Path("link").symlink_to("old")
    Path("old").chmod(0o600)
    succeed("add", "out:512:link", "in:512:x", f"out:512:{os.devnull}")
    assert Path("link").is_symlink()
    assert Path("old").stat().st_mode & 0o777 == 0o600
    assert_array_equal(read("old"), X[:256])


def test_raw_program(fails, monkeypatch):
    monkeypatch.setenv("LK_USE_RPUBIN", "1")
    fails(3, "cannot read absent", "absent", "add", "out:512:sum", *INPUTS)
    fails(4, "loading add from x failed", "x", "add", "out:512:sum", *INPUTS)
    succeed("add", "out:512:sum", *INPUTS)
    assert_array_equal(read("sum"), (X + Y)[:256])


def test_as_a_subdirectory_with_a_release_sdk(fails, tmp_path_factory, monkeypatch):
    build = tmp_path_factory.mktemp("parent")
    host_model.cmake_build(HERE / "parent", build)
    runner = build / "runner/launch_kernel_runner"
    succeed("add", "out:512:sum", *INPUTS, runner=runner)
    assert_array_equal(read("sum"), (X + Y)[:256])
    monkeypatch.setenv("LK_USE_RPUBIN", "1")
    fails(4, "unset LK_USE_RPUBIN", program("add"), "add", "out:512:old", *INPUTS, runner=runner)


@pytest.mark.parametrize(
    ("code", "message", "words"),
    [
        (1, "usage:", ""),
        (1, "unknown option --help", "--help"),
        (1, "--grid needs a value", "out:512:old --grid"),
        (2, "argument 'old': expected KIND", "old"),
        (2, "unknown kind 'output'", "output:512:old"),
        (2, "the size must be an integer", "out:many:old"),
        (2, "not '-1'", "out:-1:old"),
        (2, "after that buffer", "at:0:0"),
        (2, "the offset must be an integer from 0 to 512", "hold:512:x at:0:514"),
        (2, "an even byte", "hold:512:x at:0:1"),
        (2, "not '99999999999999999999'", "out:99999999999999999999:old"),
        (2, "expected out:BYTES:FILE", "out:512:"),
        (2, "from 0 to 65535", "u16:65536"),
        (2, "must be a number", "f16:1.5x"),
        (2, "too large for f16", "f16:1e999"),
        (2, "odd slot", "u16:1 out:512:old"),
        (2, "only 62 parameter slots", "u32:0 " * 31 + "u16:0"),
        (2, "from 1 to 65535", "--grid 2,0 out:512:old"),
        (2, "from 1 to 65535", "--grid 65536 out:512:old"),
        (2, "not ''", "--grid 2, out:512:old"),
        (2, "at most three", "--grid 1,1,1,1 out:512:old"),
        (3, "cannot read absent: No such file", "out:512:old in:512:x in:512:absent"),
        (3, "cannot read .: Is a directory", "out:512:old in:512:x in:512:."),
        (3, "cannot write absent/z", "out:512:old out:512:new out:512:absent/z"),
        (3, "cannot write .: Is a directory", "out:512:old out:512:new out:512:."),
        (5, "old has 17 bytes, not 512", "out:512:new in:512:x in:512:old"),
        (6, "cannot map 4000000000 bytes", "out:512:old ddr-out:4000000000:new"),
        (7, "takes 6 parameter slots, and 4 are set", "out:512:old in:512:x"),
        (7, "in no scratchpad buffer", "--grid 2 out:1024:old in:1024:x in:512:y"),
        (9, "the scratchpad has", f"out:{SCRATCHPAD - 1023}:old in:512:x in:512:y"),
    ],
)
def test_exit_code(fails, code, message, words):
    fails(code, message, program("add"), "add", *words.split())


def test_the_whole_scratchpad_is_usable(files):
    succeed("add", f"out:{SCRATCHPAD - 1024}:sum", *INPUTS)


def test_bad_warp_count(fails, monkeypatch):
    monkeypatch.setenv("LK_WARP_NUM", "9")
    fails(2, "LK_WARP_NUM must be", program("add"), "add", "out:512:old", *INPUTS)


def test_bad_program(fails):
    fails(4, "loading add from absent failed", "absent", "add", "out:512:old")
    fails(4, "loading add from x failed", "x", "add", "out:512:old")
    fails(4, "no kernel 'sub'", program("add"), "sub", "out:512:old")


def test_failed_download(fails):
    preload = host_model.compile_library(HERE / "support/failing_download.cpp")
    words = program("add"), "add", "out:512:old", "in:512:x", "out:512:new"
    fails(8, "downloading new failed", *words, env={**os.environ, "LD_PRELOAD": str(preload)})


def test_failure_in_the_middle_of_a_write(fails):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    words = program("add"), "add", "out:512:old", "in:512:x", "inout:2048:y"
    fails(3, "cannot write y: File too large", *words, preexec_fn=limit_file_size)


def pack(word):
    """The bytes that a scalar argument stands for, or None if it is malformed."""
    kind, _, text = word.partition(":")
    try:
        if kind in INTEGERS and re.fullmatch("-?[0-9]+", text):
            return struct.pack(INTEGERS[kind], int(text))
        if kind == "f16":
            return struct.pack("<e", float(text))
    except (struct.error, OverflowError):
        pass
    return None


near_limits = st.builds(
    lambda sign, bits, step: str(sign * 2**bits + step),
    st.sampled_from([1, -1]),
    st.sampled_from([0, 15, 16, 31, 32, 63, 64]),
    st.integers(-1, 1),
)
integers = (
    near_limits | st.integers(-70000, 70000).map(str) | st.text("0123456789-+ x.e:", max_size=5)
)
# Multiples of a power of two include the ties between neighbouring halves.
reals = st.floats(allow_nan=False) | st.builds(
    lambda n, exponent: n * 2.0**exponent, st.integers(-4096, 4096), st.integers(-27, 5)
)
scalars = st.builds("{}:{}".format, st.sampled_from(list(INTEGERS)), integers) | reals.map(
    "f16:{!r}".format
)


@settings(max_examples=400)
@given(st.lists(scalars, min_size=1, max_size=2))
@example(["f16:65519.99", "f16:-0.0"])
@example(["f16:65520"])
@example(["i32:-2147483648", "u32:4294967295"])
def test_scalars_arrive_exactly_or_are_refused(words):
    packed = [pack(word) for word in words]
    is_valid = None not in packed and [len(bits) for bits in packed] != [2, 4]
    expected = b"".join(packed) if is_valid else b""
    padding = ["u16:0"] * (4 - len(expected) // 2)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        done = call(program("echo"), "echo", f"out:8:{out}", *words, *padding)
        assert done.returncode == (0 if is_valid else 2), done.stderr
        assert out.read_bytes() == expected.ljust(8, b"\0") if is_valid else not out.exists()


kinds = st.sampled_from(["in", "out", "inout", "ddr-out", "ddr-", "at", "u16", "f16", "--grid", ""])
fields = st.sampled_from(["512", "x", "new", "", "1,2"]) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0/"), max_size=4
)
noise = st.builds(lambda kind, rest: ":".join([kind, *rest]), kinds, st.lists(fields, max_size=3))


@settings(max_examples=250)
@given(st.lists(noise | st.sampled_from(["in:512:x", "out:512:new"]), max_size=4))
def test_any_command_line_runs_or_fails_cleanly(words):
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "x"))
        done = call(program("add"), "add", *words, cwd=folder)
        if done.returncode:
            assert 1 <= done.returncode <= 9
            assert "launch_kernel_runner: " in done.stderr
            assert os.listdir(folder) == ["x"]
            assert_array_equal(read(Path(folder, "x")), X)
