"""`triton.language.extra.ascend`, where code for Huawei's Triton looks for libdevice."""

from flagtree import triton_compat

libdevice = triton_compat.publish_libdevice(__name__)
