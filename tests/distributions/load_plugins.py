"""Compiles a kernel with each installed plugin, and prints their names. Needs no torch."""

from importlib.metadata import entry_points

import triton
import triton.language as tl

import flagtree


@triton.jit
def double(x_ptr):
    pointers = x_ptr + tl.arange(0, 64)
    tl.store(pointers, tl.load(pointers) * 2)


for name in sorted(entry_points(group="flagtree.backends").names):
    target = flagtree.target("nvidia:sm90" if name == "nvidia" else name)
    kernel = triton.compile(triton.compiler.ASTSource(double, {"x_ptr": "*fp16"}), target)
    assert len(kernel.asm) > 3
    print("compiled with", name)
