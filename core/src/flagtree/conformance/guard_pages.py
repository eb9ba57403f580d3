"""Buffers between unmapped pages, so that touching a masked-off lane faults."""

import ctypes
import mmap

import torch

_NO_ACCESS = 0


def guarded(tensor):
    """A copy that ends at an unmapped page, and starts at one if it is whole pages long.

    A tensor on an accelerator is only cloned.
    """
    if tensor.device.type != "cpu":
        return tensor.clone()
    inner = -(-tensor.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = mmap.mmap(-1, inner + 2 * mmap.PAGESIZE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    for guard in (start, start + mmap.PAGESIZE + inner):
        status = ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), mmap.PAGESIZE, _NO_ACCESS)
        assert status == 0
    offset = mmap.PAGESIZE + inner - tensor.nbytes
    copy = torch.frombuffer(pages, dtype=tensor.dtype, count=tensor.numel(), offset=offset)
    return copy.view(tensor.shape).copy_(tensor)
