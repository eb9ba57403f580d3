"""`flagtree check` over Liger-Kernel's tests, run in its checkout."""

import json
import linecache
import subprocess
import sys
from pathlib import Path

TARGETS = {"ascend:910B2": "HIVM", "nvidia:sm90": "cubin", "rpu": "source only"}
KERNELS = {
    "_rms_norm_backward_kernel",
    "_rms_norm_forward_kernel",
    "_softmax_single_block_backward_kernel",
    "_softmax_single_block_forward_kernel",
    "_swiglu_backward_kernel",
    "_swiglu_forward_kernel",
    "element_mul_kernel",
    "liger_cross_entropy_kernel",
}


def test_the_report_is_right():
    names = "softmax", "swiglu", "rms_norm", "cross_entropy"
    tests = ["-m", "pytest", "-q", "-n", "auto", "-p", "no:cacheprovider", "-c", "/dev/null"]
    tests += ["--rootdir=.", "-p", "outside_suite"]
    tests += [f"--exceptions={Path(__file__).with_name('liger.txt')}"]
    tests += [f"test/transformers/test_{name}.py" for name in names]
    check = ["-m", "flagtree", "check", "--json", "--target", ",".join(TARGETS)]
    command = [sys.executable, *check, "--", sys.executable, *tests]
    finished = subprocess.run(command, stdout=subprocess.PIPE)
    report = json.loads(finished.stdout)
    assert (finished.returncode, report["problems"]) == (1, [])
    rows = {(each["kernel"], each["target"]) for each in report["kernels"]}
    assert rows == {(kernel, target) for kernel in KERNELS for target in TARGETS}
    for each in report["kernels"]:
        if each["status"] == "fits":
            assert each["reached"] == TARGETS[each["target"]]
            assert each["used_bytes"] <= each["limit_bytes"]
        else:
            # Most of these tests have fp32 or bf16 tensors.
            assert each["target"] == "rpu" and "its only floats are fp16" in each["cause"]
            file, line, _ = each["cause"].split(":", 2)
            assert any(word in linecache.getline(file, int(line)) for word in (".load", ".store"))
    print(f"{len(report['kernels']) // len(TARGETS)} distinct launches")
