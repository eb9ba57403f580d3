from triton.backends import compiler

from flagtree import triton_compat

Placeholder = triton_compat.placeholder(compiler.BaseBackend)
