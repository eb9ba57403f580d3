"""`triton.language.extra.cpu`, where libraries look for a CPU's libdevice."""

from flagtree import triton_compat

libdevice = triton_compat.publish_libdevice(__name__)
