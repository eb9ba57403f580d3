"""The conformance suite fails whenever the RPU and its list of refusals disagree."""

import os
import re
import subprocess
import sys
from pathlib import Path

SUPPORT = Path(__file__).with_name("support")
OUTCOMES = {
    # A new refusal, a refusal for another reason, and a listed test that passes.
    "test_shapes::test_gather[0]": "FAILED",
    "test_shapes::test_histogram": "FAILED",
    "test_arithmetic::test_nan_propagation": "FAILED",
    # These two agree with the list.
    "test_libdevice::test_libdevice[exp]": "PASSED",
    "test_libdevice::test_libdevice[sin]": "XFAIL",
}


def test_one_more_refusal_fails_the_suite_and_so_does_one_fewer(tmp_path):
    paths = filter(None, [str(SUPPORT), os.environ.get("PYTHONPATH")])
    environment = os.environ | {
        "FLAGTREE_BACKEND": "rpu",
        "FLAGTREE_SIMULATE": "1",
        "PYTHONPATH": os.pathsep.join(paths),
        # A kernel from the cache would not reach the altered compiler.
        "TRITON_ALWAYS_COMPILE": "1",
    }
    command = [sys.executable, "-m", "pytest", "-p", "altered_rpu", "-v", "--color=no", "--pyargs"]
    command += [f"flagtree.conformance.{test}" for test in OUTCOMES]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    found = dict(re.findall(r"::(\S+) (PASSED|FAILED|XFAIL)", result.stdout))
    expected = {test.split("::")[1]: outcome for test, outcome in OUTCOMES.items()}
    assert (result.returncode, found) == (1, expected), result.stdout + result.stderr
    assert "CompileError: 'tt.gather' is not supported" in result.stdout
    assert "CompileError: 'tt.histogram' is not supported" in result.stdout
    assert "[XPASS(strict)] it passes" in result.stdout
