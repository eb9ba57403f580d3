"""What the tests of generated kernels share."""

import os
import runpy


def get_seeds(default):
    return range(*map(int, os.environ.get("FLAGTREE_SEEDS", default).split(":")))


def define_kernel(source, folder):
    """Triton reads a kernel's text from its file."""
    path = folder / "generated.py"
    path.write_text(f"import triton\nimport triton.language as tl\n\n@triton.jit\n{source}\n")
    return runpy.run_path(str(path))["kernel"]
