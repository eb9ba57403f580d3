"""What libraries and torch_npu's Inductor import from the fork's backend and runtime."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from flagtree import CompileError, triton_compat
from flagtree_ascend import driver
from flagtree_ascend.compiler import AscendOptions

_Kernel = TypeVar("_Kernel")

#: Inductor passes on only the options that are fields of this class.
NPUOptions = AscendOptions
#: Inductor skips a configuration that raises this.
MLIRCompilationError = CompileError
is_compile_on_910_95 = False
#: Inductor tries each kernel in the front end, which needs no dialect of the fork's here. If that
#: fails, it silently generates a GPU's kind of kernel instead.
ir = SimpleNamespace(load_dialects=lambda context: None)


class NPUUtils:
    def get_device_properties(self, device: Any) -> Any:
        return triton_compat.active_driver().utils.get_device_properties(device)

    def get_aicore_num(self) -> int:
        return self._count("num_aicore")

    def get_aivector_core_num(self) -> int:
        return self._count("num_vectorcore")

    def _count(self, cores: str) -> int:
        device = triton_compat.active_driver().get_current_device()
        return int(self.get_device_properties(device)[cores])


def get_ascend_arch_from_env() -> str:
    return driver.requested_chip()


def is_ffts_supported(arch: str) -> bool:
    """Every chip that this plugin knows takes the address for synchronising its cores."""
    return True


def force_disable_ffts() -> bool:
    return False


def _is_auto_map_parallel_blocks_enabled() -> bool:
    """A grid of any size runs as a loop on each core."""
    return True


def libentry() -> Callable[[_Kernel], _Kernel]:
    """The fork's decorator only shortens launches."""
    return lambda kernel: kernel
