"""`flagtree sanitize`, and its option for pytest."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from programs import ADD_KERNEL, ROOT, run
from reported_bugs import CASES

SUPPORT = ROOT / "tests/support"
KERNELS = SUPPORT / "sanitized_kernels.py"
RUN_BUGS = "from reported_bugs import CASES; [each({}) for each, _, _ in CASES.values()]"
OVERRUN = """
def overrun(device="cpu"):
    add_one[(2,)](torch.zeros(200, device=device)[:104], 128, BLOCK=64)
"""


def sanitize(*arguments, status, folder=None):
    *options, program = arguments
    program = ["-c", program] if isinstance(program, str) else [program]
    command = [sys.executable, "-m", "flagtree", "sanitize", "--json", *options, "--"]
    finished = subprocess.run(
        [*command, sys.executable, *program], cwd=folder, capture_output=True, text=True
    )
    report = json.loads(finished.stdout)
    assert (finished.returncode, report["passed"]) == (status, not status), finished.stderr
    return report


def find_comments(path, pattern):
    lines = enumerate(Path(path).read_text().splitlines(), 1)
    found = ((number, re.search(f"  # ({pattern})$", line)) for number, line in lines)
    return [(f"{path}:{number}", match[1]) for number, match in found if match]


@pytest.fixture(scope="module")
def findings():
    report = sanitize("--nan", KERNELS, status=1)
    assert report["command_status"] == 0
    return report["findings"]


def test_each_fault_is_reported_once_and_nothing_else(findings):
    expected = find_comments(KERNELS, "out of bounds|race|undefined|nan|infinity")
    assert sorted((each["place"], each["kind"]) for each in findings) == sorted(expected)


@pytest.mark.parametrize(
    "kernel, program, lane, argument, index",
    [
        ("past_a_view", [3, 0, 0], [8], "out_ptr", 104),
        ("into_a_gap", [0, 0, 0], [0, 7], "x_ptr", 7),
        ("through_a_table", [1, 0, 0], [6], "pair[0]", 6),
        ("overlapping_tiles", [0, 1, 0], [0, 0], "out_ptr", 3),
        ("shift_in_place", [1, 0, 0], [0], "y_ptr", 8),
        ("logarithms", [0, 0, 0], [2], None, None),
    ],
)
def test_a_finding_says_where(findings, kernel, program, lane, argument, index):
    (found,) = (each for each in findings if each["kernel"] == kernel)
    fields = [found[name] for name in ("program", "lane", "argument", "index")]
    assert fields == [program, lane, argument, index]


def test_reported_bugs_are_found():
    report = sanitize("--nan", RUN_BUGS.format(False), status=1, folder=SUPPORT)
    places = [place for place, _ in find_comments(SUPPORT / "reported_bugs.py", "fault")]
    cases = sorted(CASES.values(), key=lambda case: inspect.getsourcelines(case[0])[1])
    expected = [(place, *case[1:]) for place, case in zip(places, cases, strict=True)]
    found = [(each["place"], each["kind"], each["argument"]) for each in report["findings"]]
    assert len(found) >= 20 and found == expected


def test_their_corrections_pass():
    assert not sanitize("--nan", RUN_BUGS.format(True), status=0, folder=SUPPORT)["findings"]


def test_a_warning_does_not_fail_and_nans_need_asking_for():
    program = "import sanitized_kernels; sanitized_kernels.use_faulty_values()"
    found = sanitize(program, status=0, folder=SUPPORT)["findings"]
    assert [(each["kind"], each["severity"]) for each in found] == [("undefined", "warning")] * 2


@pytest.mark.parametrize("chip, device", [("nvidia:sm86", "cuda"), ("ascend:910B2", "npu")])
def test_under_emulation(tmp_path, chip, device):
    source = f"{ADD_KERNEL}{OVERRUN}\ncheck_add({device!r}), overrun({device!r})"
    (program := tmp_path / "a program.py").write_text(source)
    found = sanitize("--as", chip, program, status=1)["findings"]
    expected = [(f"{program}:7", 104), (f"{program}:8", 104)]
    assert [(each["place"], each["index"]) for each in found] == expected


def test_a_command_without_kernels_fails():
    assert sanitize("pass", status=1)["problems"] == ["the command launched no Triton kernel"]


def test_the_option_for_pytest(tmp_path):
    tests = "def test_good(): check_add()\ndef test_bad(): overrun()\ndef test_last(): check_add()"
    tests += "\nfrom sanitized_kernels import use_faulty_values as test_warned"
    (file := tmp_path / "test_kernels.py").write_text(f"{ADD_KERNEL}{OVERRUN}{tests}")
    command = "-m", "pytest", "-q", "-p", "no:cacheprovider", file
    output = run(*command, "--flagtree-sanitize", status=1, PYTHONPATH=SUPPORT)
    assert "warning: undefined in sum_of_rows" in output
    assert "1 failed, 3 passed" in output and "::test_bad" in output
    assert f"{file}:8: error: out of bounds in add_one" in output
    assert "4 passed" in run(*command, PYTHONPATH=SUPPORT)
