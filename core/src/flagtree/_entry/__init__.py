"""What Triton's `triton.backends` entry point imports.

Triton insists on one compiler and one driver here. They are placeholders, which
leave its table of backends when the plugins enter it.
"""

from flagtree import triton_compat

triton_compat.install()
