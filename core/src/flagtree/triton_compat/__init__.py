"""The one package that touches Triton's internals, and knows how its releases differ.

It is first imported in the middle of `import triton`, so it imports Triton only
inside functions. What it changes in Triton, it changes in memory, and the
repository lists in `tests/stock/replaced.txt`.

Its modules import each other, never this file, which is what plugins see.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from flagtree._environment import requested_backend as requested_backend
from flagtree.triton_compat.additions import EXTRA as EXTRA
from flagtree.triton_compat.additions import libdevice as libdevice
from flagtree.triton_compat.callers import is_autotuner_running as is_autotuner_running
from flagtree.triton_compat.callers import is_inductor_running as is_inductor_running
from flagtree.triton_compat.entering import install as install
from flagtree.triton_compat.entering import is_installed as is_installed
from flagtree.triton_compat.entering import placeholder as placeholder
from flagtree.triton_compat.entering import stock_backends as stock_backends
from flagtree.triton_compat.parsing import parse_ttir as parse_ttir
from flagtree.triton_compat.releases import NEWEST_RELEASE as NEWEST_RELEASE
from flagtree.triton_compat.releases import OLDEST_RELEASE as OLDEST_RELEASE
from flagtree.triton_compat.releases import REQUIREMENT as REQUIREMENT
from flagtree.triton_compat.releases import is_supported as is_supported
from flagtree.triton_compat.releases import release as release
from flagtree.triton_compat.releases import version as version
from flagtree.triton_compat.wrapping import wrap as wrap

if TYPE_CHECKING:
    from collections.abc import Callable

# The active driver.


def active_driver() -> Any:
    return import_module("triton.runtime").driver.active


def swap_active_driver(driver: object) -> object:
    """Returns the previous one. None stands for the default, which Triton makes on demand."""
    config = import_module("triton.runtime").driver
    previous, config._active = config._active, driver
    import_module(f"{__name__}.launching").follow_driver(driver)
    return previous


# Compiling.


def _knobs() -> Any:
    return import_module("triton.knobs")


def simplify_ttir(module: Any, keeps_descriptors: bool = False) -> Any:
    """Triton's own clean-up, which also turns block pointers and descriptors into pointers."""
    import_module(f"{__name__}.simplifying").simplify(module, keeps_descriptors)
    return module


def kernel_name(module: Any) -> str:
    return str(module.get_entry_func_name())


def spells_descriptors_as_tensors() -> bool:
    return release() < (3, 8)


def fetch_from_cache(digest: str, name: str, make: Callable[[], bytes]) -> bytes:
    """A file of the kernel cache, made if it is missing or damaged. `digest` is hexadecimal."""
    cache = import_module("triton.compiler.compiler").get_cache_manager(digest)
    if group := cache.get_group(name):
        with open(group[name], "rb") as file:
            return file.read()
    data = make()
    cache.put_group(name, {name: cache.put(data, name)})
    return data


def binary_stage(name: str) -> str:
    """`TRITON_STORE_BINARY_ONLY` drops every binary that does not bear a stock name."""
    return "hsaco" if _knobs().compilation.store_binary_only else name


def fp_fusion(requested: bool | None) -> bool:
    language = _knobs().language
    if getattr(language, "force_disable_fp_fusion", False):
        return False
    return bool(language.default_fp_fusion if requested is None else requested)


def inspect_stages(backend: object, stages: object, options: object, language: object) -> None:
    hook = getattr(_knobs().runtime, "add_stages_inspection_hook", None)
    if hook is not None:
        hook(backend, stages, options, language, None)


def publish_libdevice(package: str) -> ModuleType:
    """Makes `libdevice()` importable as a module of `package`."""
    return sys.modules.setdefault(f"{package}.libdevice", libdevice())


def stock_options() -> set[str]:
    """The launch options of the backends that come with this release."""
    nvidia = import_module("triton.backends.nvidia.compiler").CUDAOptions
    amd = import_module("triton.backends.amd.compiler").HIPOptions
    return {*nvidia.__dataclass_fields__, *amd.__dataclass_fields__}


# Launching.


def descriptor_flags() -> tuple[Callable[[Any], bool], ...]:
    """The booleans in a tensor descriptor that Triton has turned into plain arguments."""
    flags = (lambda value: value.padding == "nan", lambda value: value.round_f32_to_tf32)
    return flags[:1] if release() < (3, 7) else flags


def allocate_scratch(size: int, alignment: int, stream: int) -> Any:
    """From the allocator that the program gave to `triton.set_allocator`."""
    return import_module("triton.runtime._allocation")._allocator.get()(size, alignment, stream)


def allocate_profile_scratch(size: int, alignment: int, stream: int) -> Any:
    allocation = import_module("triton.runtime._allocation")
    if release() >= (3, 8) and not allocation.has_profile_allocator():
        return active_driver().allocate_default_profile_scratch(size, alignment, stream)
    return allocation._profile_allocator.get()(size, alignment, stream)


# Type checkers do not see these, so that no new code uses them.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("cluster_shape", "libcuda_folder", "stock_cuda", "tensor_map_shape"):
            return getattr(import_module(f"{__name__}._deprecated"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
