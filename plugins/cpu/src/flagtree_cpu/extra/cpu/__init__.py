"""`triton.language.extra.cpu`, where libraries look for a CPU's libdevice."""

import sys

from flagtree import triton_compat

libdevice = sys.modules[f"{__name__}.libdevice"] = triton_compat.libdevice()
