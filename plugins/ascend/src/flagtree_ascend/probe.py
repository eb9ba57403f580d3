"""Looks for an NPU and what it needs, and names the first thing that is missing."""

from __future__ import annotations

import os
import re
from importlib import import_module, metadata
from pathlib import Path

from flagtree import simulation
from flagtree.plugin import Probe
from flagtree_ascend import _native, chips, driver, toolchain

DRIVER_DEVICE = Path("/dev/davinci_manager")
_SET_ENV = (
    "install CANN if it is missing, and run `source /usr/local/Ascend/ascend-toolkit/set_env.sh`"
)
_CPU_INDEX = "with PyTorch's index of CPU builds as --extra-index-url"
_NO_DRIVER = (
    "on a machine with an NPU, install its driver, and give a container /dev/davinci*; "
    "elsewhere, set FLAGTREE_BACKEND=ascend FLAGTREE_SIMULATE=1"
)


def _probe_simulation() -> Probe:
    simulation.find_host()
    toolchain.find()
    chip = chips.find(driver.requested_chip())
    return Probe(True, f"{chip.name}, simulated on the host", is_simulated=True)


def _find_missing_runtime() -> Probe | None:
    if not os.environ.get("ASCEND_HOME_PATH"):
        if not DRIVER_DEVICE.exists():
            return Probe(
                False, f"the Ascend driver is missing: there is no {DRIVER_DEVICE}", _NO_DRIVER
            )
        return Probe(
            False, "ASCEND_HOME_PATH is not set: CANN's set_env.sh has not been sourced", _SET_ENV
        )
    try:
        _native.load_runtime(driver.RUNTIME_LIBRARY)
    except RuntimeError as error:
        if "libascend_hal" in str(error):
            return Probe(False, f"the Ascend driver is missing: {error}", _NO_DRIVER)
        return Probe(False, f"CANN's runtime does not load: {error}", _SET_ENV)
    return None


def _find_missing_torch_npu() -> Probe | None:
    try:
        torch, torch_npu = metadata.version("torch"), metadata.version("torch_npu")
    except metadata.PackageNotFoundError as error:
        remedy = f"pip install 'flagtree-ascend[npu]', on x86-64 {_CPU_INDEX}"
        return Probe(False, f"{error.name}, which supplies tensors, is missing", remedy)
    release = torch.split(".")[:2]
    if torch_npu.split(".")[:2] == release:
        return None
    remedy = f"pip install 'torch_npu=={'.'.join(release)}.*'"
    return Probe(False, f"torch_npu {torch_npu} does not match torch {torch}", remedy)


def _find_wrong_torch() -> Probe | None:
    """Reads files, as torch itself no longer imports once torch_npu has refused it."""
    torch = metadata.distribution("torch")
    facts = Path(str(torch.locate_file("torch/version.py")))
    if not facts.exists() or not re.search(r"(?m)^(cuda|hip|xpu)\b.*= *['\"]", facts.read_text()):
        return None
    remedy = f"pip install 'torch=={torch.version.partition('+')[0]}+cpu', {_CPU_INDEX}"
    return Probe(False, f"torch_npu refuses torch {torch.version}, a build for GPUs", remedy)


def probe() -> Probe:
    if simulation.is_requested():
        return _probe_simulation()
    if missing := _find_missing_runtime() or _find_missing_torch_npu():
        return missing
    try:
        torch_npu = import_module("torch_npu")
    except RuntimeError:
        if wrong := _find_wrong_torch():
            return wrong
        raise
    if count := torch_npu.npu.device_count():
        return Probe(True, f"torch_npu finds {count} NPUs")
    return Probe(
        False,
        "torch_npu finds no NPU",
        "check `npu-smi info`, the driver and ASCEND_RT_VISIBLE_DEVICES",
    )
