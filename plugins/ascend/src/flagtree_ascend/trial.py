"""For `flagtree doctor`: compiles a kernel that needs both kinds of core."""

from __future__ import annotations

import triton
import triton.language as tl

from flagtree_ascend import chips, driver, toolchain


@triton.jit  # type: ignore[untyped-decorator]
def _square(x_ptr: tl.tensor) -> None:
    pointers = x_ptr + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(pointers)
    tl.store(pointers, tl.exp(tl.dot(x, x)))


def compile_kernel() -> str:
    source = triton.compiler.ASTSource(_square, {"x_ptr": "*fp16"})
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        facts = triton.compile(source, chips.target(driver.requested_chip())).metadata
    reached = "a binary" if facts.has_device_binary else "HIVM"
    first = toolchain.find().describe()
    instead = f", in place of CANN's {first}" * (first != facts.vendor_compiler)
    return f"{facts.vendor_compiler} compiles a kernel to {reached}{instead}"
