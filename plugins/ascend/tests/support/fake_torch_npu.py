"""A test double of torch_npu: two devices, a stream for each thread of use, and tensors."""

import ctypes
from types import SimpleNamespace

import torch

torch.utils.rename_privateuse1_backend("npu")
state = SimpleNamespace(device=0, stream=0x5000, is_capturing=False)


def _drain(device):
    print("drain", device, flush=True)
    return state.stream + device


_C = SimpleNamespace(_npu_getCurrentRawStream=_drain)


def load_task_queue(path):
    queue = ctypes.CDLL(path)

    def drain(device):
        if queue.drain():
            raise RuntimeError("a queued task has failed")
        return _drain(device)

    _C._npu_getCurrentRawStream = npu.synchronize = drain
    _C._npu_getCurrentRawStreamNoWait = lambda device: state.stream + device


npu = SimpleNamespace(
    init=lambda: None,
    is_current_stream_capturing=lambda: state.is_capturing,
    device_count=lambda: 2,
    current_device=lambda: state.device,
    set_device=lambda device: setattr(state, "device", device),
)


class Tensor:
    """Its storage is the 4096 bytes around its address."""

    def __init__(self, address, dtype=torch.float32, device=0):
        self.dtype, self.device = dtype, torch.device("npu", device)
        self.data_ptr = lambda: address
        storage = SimpleNamespace(data_ptr=lambda: address & -4096, nbytes=lambda: 4096)
        self.untyped_storage = lambda: storage
