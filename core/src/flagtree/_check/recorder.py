"""Runs in each checked process, and compiles what it launches for every target."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import triton
from triton.runtime.errors import OutOfResources

import flagtree
from flagtree import _registry
from flagtree._check import findings
from flagtree._check.findings import Finding
from flagtree.triton_compat import watching

_GREATEST_OFFSET = 2**31 - 1


def _reaches_far(tensor: Any) -> bool:
    if not hasattr(tensor, "stride"):
        return False
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return bool(sum((size - 1) * stride for size, stride in steps) > _GREATEST_OFFSET)


def _explain(error: Exception, launch: watching.Launch) -> str:
    if isinstance(error, flagtree.CompileError) and re.match(r".+:\d+: ", str(error)):
        return str(error).splitlines()[0]
    place, cause = launch.locate(error)
    return f"{place}: {cause}"


def _examine(launch: watching.Launch, name: str) -> tuple[Finding, list[str]]:
    """Also returns the lines that compute offsets in 32 bits, if the target tells."""
    finding = Finding(launch.name, launch.place, launch.constants, name)
    try:
        kernel = triton.compile(launch.source, flagtree.target(name), dict(launch.options))
        assessment = _registry.require(name.partition(":")[0]).assess(kernel)
        finding.reached, finding.memory = assessment.reached, assessment.memory
        finding.used_bytes, finding.limit_bytes = assessment.used_bytes, assessment.limit_bytes
        finding.warnings += assessment.warnings
        if assessment.limit_bytes and assessment.used_bytes > assessment.limit_bytes:
            raise OutOfResources(assessment.used_bytes, assessment.limit_bytes, assessment.memory)
    except OutOfResources as error:
        finding.status = findings.SKIPPED if launch.is_tuned else findings.FAILS
        finding.memory, finding.used_bytes, finding.limit_bytes = (
            error.name,
            error.required,
            error.limit,
        )
        finding.cause = f"{launch.place}: its tiles take too much {error.name}"
        return finding, []
    except Exception as error:
        finding.status, finding.cause = findings.FAILS, _explain(error, launch)
        return finding, []
    for line in getattr(kernel.metadata, "unstructured_accesses", ()):
        finding.warnings.append(f"{line}: slow: the addresses or the mask are not a strided block")
    return finding, getattr(kernel.metadata, "narrow_offsets", [])


def _record(launch: watching.Launch) -> None:
    folder = Path(os.environ[findings.FOLDER_VARIABLE])
    is_large = any(map(_reaches_far, launch.arguments))
    # The first process to meet a launch takes it.
    try:
        (folder / hashlib.sha256(f"{launch.key}{is_large}".encode()).hexdigest()).mkdir()
    except (FileExistsError, FileNotFoundError):
        return
    results = [_examine(launch, name) for name in os.environ[findings.TARGETS_VARIABLE].split(",")]
    lines = {*launch.narrow_offsets, *(line for _, lines in results for line in lines)}
    for finding, _ in results:
        for line in sorted(lines) * is_large:
            finding.warnings.append(
                f"{line}: a 32-bit offset may overflow, as a tensor spans over 2^31 elements"
            )
        finding.save(folder)


def install() -> None:
    watching.watch_launches(_record)
