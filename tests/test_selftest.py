"""`flagtree selftest`."""

import re

import pytest

from flagtree._selftest import report
from flagtree._selftest.journal import Case
from flagtree._selftest.supervisor import Supervisor
from programs import run

MIXED_CASES = """
import ctypes, os, time, pytest

def test_right(): pass
def test_wrong(): assert 2 + 2 == 5, "```"
def test_crash(): ctypes.string_at(0)
def test_hang(): time.sleep(600)
def test_exit(): os._exit(0)
def test_broken_device():
    os.environ["IS_BROKEN"] = "1"
    raise RuntimeError("the context is lost")
def test_new_process(): assert "IS_BROKEN" not in os.environ
@pytest.mark.xfail(strict=True)
def test_excluded(): assert False
@pytest.mark.xfail(strict=True)
def test_excluded_but_right(): pass
"""


def selftest(folder, *arguments, **options):
    path = folder / "my report.md"
    output = run("-m", "flagtree", "selftest", "--output", path, *arguments, **options)
    return output, path.read_text()


def supervise(folder, source):
    (folder / "test_cases.py").write_text(source)
    supervisor = Supervisor(folder, 2, lambda: None)
    problem = supervisor.run(["test_cases.py"])
    return problem, {n.partition("::test_")[2]: c for n, c in supervisor.journal.read().items()}


def test_a_report_has_the_machine_and_the_times(tmp_path):
    secret = {"TRITON_REDIS_PASSWORD": "hunter2", "FLAGTREE_BACKEND": "cpu"}
    output, text = selftest(tmp_path, "-k", "benchmark or test_a_float64_argument", **secret)
    assert "5 passed. The report is in" in output and "Result: 5 passed." in text
    assert "Backend: cpu" in text and "hunter2" not in text and "a simulation on" not in text
    timed = re.findall(r"^\| (\w+) \|.* float32 \| [\d.]+ \| [\d.]+ \| [\d.]+x", text, re.M)
    assert timed == ["launch", "add", "softmax", "matmul"]


@pytest.mark.parametrize("backend", ["ascend", "rpu"])
def test_a_simulation_is_named_and_not_timed(tmp_path, backend):
    output, text = selftest(
        tmp_path, "-k", "benchmark", FLAGTREE_BACKEND=backend, FLAGTREE_SIMULATE=1
    )
    assert "4 passed in a simulation on the host" in output
    assert "No device ran it" in text and "## Benchmark" not in text


def test_a_missing_device_is_reported(tmp_path):
    output, text = selftest(tmp_path, status=1, FLAGTREE_BACKEND="no_such")
    assert "no case ran" in output and "It ended early" in text and "no_such" in text


def test_bad_arguments_are_refused_at_once(tmp_path):
    assert "positive number" in run("-m", "flagtree", "selftest", "--timeout=0", status=2)
    assert "No such file" in run(
        "-m", "flagtree", "selftest", "--output", tmp_path / "a/b", status=2
    )


def test_crashes_and_hangs_cost_only_their_own_case(tmp_path):
    problem, cases = supervise(tmp_path, MIXED_CASES)
    assert not problem
    assert {name: case.state for name, case in cases.items()} == {
        "right": "passed",
        "wrong": "failed",
        "crash": "crashed",
        "hang": "hung",
        "exit": "crashed",
        "broken_device": "failed",
        "new_process": "passed",
        "excluded": "excluded",
        "excluded_but_right": "failed",
    }
    assert "Segmentation fault" in cases["crash"].detail and "in test_hang" in cases["hang"].detail
    assert "````\nfailed: wrong" in report.render(cases, "", "")


def test_it_gives_up_on_a_dead_device(tmp_path):
    source = "import os\n" + "".join(f"def test_{n}(): os._exit(1)\n" for n in range(7))
    problem, cases = supervise(tmp_path, source)
    assert "5 cases in a row" in problem and report.summarize(cases) == "5 crashed, 2 not run"


def test_a_suite_that_cannot_start_is_a_problem(tmp_path):
    problem, cases = supervise(tmp_path, "import no_such_runtime")
    assert "no_such_runtime" in problem and not cases


def test_a_report_stays_small():
    cases = {f"case{n}": Case("failed", "x" * 100_000) for n in range(600)}
    text = report.render(cases, "", "")
    assert len(text) < 200_000 and "failed: case599" in text
