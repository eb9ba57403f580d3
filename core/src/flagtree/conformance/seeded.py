"""What the tests of generated kernels share."""

import os
import runpy

from .exclusions import get_active_plugin


def get_seeds(default):
    return range(*map(int, os.environ.get("FLAGTREE_SEEDS", default).split(":")))


def get_missing_dtypes():
    plugin = get_active_plugin()
    return plugin.missing_dtypes if plugin else ()


def define_kernel(source, folder):
    """Triton reads a kernel's text from its file."""
    path = folder / "generated.py"
    path.write_text(f"import triton\nimport triton.language as tl\n\n@triton.jit\n{source}\n")
    return runpy.run_path(str(path))["kernel"]
