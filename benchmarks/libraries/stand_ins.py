"""Imports the kernel files of vLLM and SGLang without the servers around them.

The files that hold kernels, wrappers and configurations are the packages' own. Every other module
is empty but for the answers below, which are those of a server with default settings on this GPU.
Any other name can be imported, but raises when it is called or tested, so it cannot steer a launch.
"""

import enum
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import torch
import triton
import triton.language as tl

_GENUINE = {
    "vllm.envs",
    "vllm.model_executor.determinism.batch_invariant",
    "vllm.model_executor.determinism.batch_invariant_configs",
    "vllm.model_executor.layers.fused_moe.fused_moe",
    "vllm.model_executor.layers.quantization.utils.fp8_utils",
    "vllm.utils.math_utils",
    "vllm.v1.attention.ops.triton_attention_helpers",
    "vllm.v1.attention.ops.triton_unified_attention",
    "vllm.v1.worker.gpu.sample.gumbel",
    "vllm.v1.worker.gpu.sample.logprob",
    "vllm.v1.worker.gpu.sample.min_p",
    "vllm.v1.worker.gpu.spec_decode.draft_logits",
    "sglang.kernels.arch",
    "sglang.kernels.arch._cuda",
    "sglang.kernels.arch.base",
    "sglang.kernels.ops.attention.decode_attention",
    "sglang.kernels.ops.attention.extend_attention",
    "sglang.kernels.ops.attention.prefill_attention",
    "sglang.kernels.ops.attention.score_mod",
    "sglang.kernels.ops.gemm.fp8_kernel",
    "sglang.kernels.ops.gemm.int8_kernel",
}

#: On a CPU, the servers take the block sizes that they have for an H100 without a tuned table.
_LIKE_A_GPU = SimpleNamespace(
    name="CPU", major=9, minor=0, multi_processor_count=132, shared_memory_per_block_optin=227 << 10
)


def _always(answer: object) -> Callable[..., Any]:
    return lambda *_, **__: answer


def _answers() -> dict[str, object]:
    gpu = torch.cuda.get_device_properties(0) if torch.cuda.is_available() else _LIKE_A_GPU
    yes, no, nothing = _always(True), _always(False), _always(None)
    platform = SimpleNamespace(
        is_cuda=yes,
        is_cuda_alike=yes,
        is_rocm=no,
        is_xpu=no,
        fp8_dtype=_always(torch.float8_e4m3fn),
        get_device_capability=_always(gpu),
        is_device_capability_family=lambda family: family // 10 == gpu.major,
    )
    levels = "debug", "debug_once", "info", "info_once", "warning", "warning_once"
    cache_modes = "NONE FP8_PER_TENSOR INT8_PER_TOKEN_HEAD FP8_PER_TOKEN_HEAD INT4_PER_TOKEN_HEAD"
    return {
        # vLLM
        "KVQuantMode": enum.IntEnum("KVQuantMode", cache_modes, start=0),
        "current_platform": platform,
        "direct_register_custom_op": nothing,
        "get_config": nothing,
        "get_device_name_as_file_name": _always("_".join(gpu.name.replace("/", " ").split())),
        "get_max_shared_memory_bytes": _always(gpu.shared_memory_per_block_optin),
        "init_logger": _always(SimpleNamespace(**dict.fromkeys(levels, nothing))),
        "num_compute_units": _always(gpu.multi_processor_count),
        "resolve_moe_use_td": no,
        "tl": tl,
        "triton": triton,
        "warn_if_moe_use_td_ineffective": nothing,
        # SGLang
        "PlatformInfo": SimpleNamespace(detect=_always(SimpleNamespace(is_cuda=True))),
        "get_device_name": _always(gpu.name),
        "is_cuda": yes,
        "is_gfx1250_supported": no,
        "is_hip": no,
        "register_custom_op": _always(lambda function: function),
    }


class _Absent(type):
    """Its instances are classes, so that they can stand in annotations."""

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Absent(f"{cls.__name__}.{name}", (), {})

    def __call__(cls, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"{cls.__name__} is used, and has no stand-in")

    __bool__ = __call__


class _Importer:
    def __init__(self) -> None:
        self.answers = _answers()

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> Any:
        if name.partition(".")[0] not in ("vllm", "sglang") or name in _GENUINE:
            return None
        spec = ModuleSpec(name, self, is_package=True)
        if path is None:
            if not (package := PathFinder.find_spec(name)):
                return None
            spec.submodule_search_locations = list(package.submodule_search_locations)
        else:
            spec.submodule_search_locations = [str(Path(path[0], name.rpartition(".")[2]))]
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def look_up(name: str) -> object:
            whole = f"{module.__name__}.{name}"
            # Python then imports a genuine module itself.
            if name.startswith("__") or whole in _GENUINE:
                raise AttributeError(whole)
            return self.answers[name] if name in self.answers else _Absent(whole, (), {})

        module.__getattr__ = look_up


def import_kernels(name: str) -> ModuleType:
    if not any(isinstance(finder, _Importer) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Importer())
    return import_module(name)
