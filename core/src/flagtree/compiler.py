"""What the compilers of plugins share."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from abc import abstractmethod
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from triton.backends.compiler import BaseBackend, Language

from flagtree import CompileError, _registry, triton_compat
from flagtree.triton_compat import additions, fp8e4b15

Stage = Callable[[Any, dict[str, Any]], Any]


@functools.cache
def _read_foreign_options() -> frozenset[str]:
    lines = Path(__file__).with_name("foreign_options.txt").read_text().splitlines()
    return frozenset(line for line in lines if line and not line.startswith("#"))


def drop_foreign_options(given: dict[str, Any], own: Collection[str]) -> None:
    """Removes, in place, the options meant for another chip. Triton rejects any unknown rest."""
    for name in (_read_foreign_options() | triton_compat.stock_options()).difference(own):
        given.pop(name, None)


@functools.cache
def digest_code(*modules: str) -> str:
    """For a cache key: a digest of core, of the folder of each of `modules`, and of languages."""
    digest = hashlib.sha256()
    folders = [Path(str(import_module(name).__file__)).parent for name in ("flagtree", *modules)]
    for folder in dict.fromkeys([*folders, *(each.source for each in _registry.languages())]):
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.so")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class Options:
    """The options that Triton's front end and runtime read on any backend."""

    arch: str = ""
    backend_name: str = ""
    debug: bool = False
    sanitize_overflow: bool = True
    enable_fp_fusion: bool = True
    ir_override: str | None = None
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4b15", "fp8e4b8", "fp8e4nv", "fp8e5", "fp8e5b16")
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: tuple[str, ...] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0
    # These only mean something on a GPU.
    num_warps: int = 4
    num_ctas: int = 1
    num_stages: int = 1
    warp_size: int = 1
    cluster_dims: tuple[int, ...] = (1, 1, 1)
    launch_cooperative_grid: bool = False
    extern_libs: Any = None
    instrumentation_mode: str = ""

    def __post_init__(self) -> None:
        # As on a GPU, so that a kernel that works here works there.
        assert self.num_warps > 0 and self.num_warps.bit_count() == 1, (
            "num_warps must be a power of 2"
        )

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @staticmethod
    def _list_codegen_functions() -> dict[str, Any]:
        return {
            "min_dot_size": lambda lhs, rhs: (1, 1, 1),
            "convert_custom_types": fp8e4b15.convert,
            additions.EXTENSIONS: [language.extend for language in _registry.languages()],
        }


class TileBackend(BaseBackend):  # type: ignore[misc]
    """A compiler that takes the stock front end's TTIR through the SDK's tile IR."""

    options_class: ClassVar[type[Options]] = Options
    #: The name of the last stage.
    binary_name: ClassVar[str]

    @abstractmethod
    def get_stages(self, options: Any) -> list[tuple[str, Stage]]:
        """The stages after `ttir`, with their names. The last sets `metadata["shared"]`.

        Each takes the result of the one before, which `as_text` makes text.
        """

    @property
    def binary_ext(self) -> str:
        return triton_compat.binary_stage(self.binary_name)

    def parse_options(self, options: dict[str, Any]) -> Options:
        own = [field.name for field in dataclasses.fields(self.options_class)]
        drop_foreign_options(options, own)
        given = {name: options[name] for name in own if options.get(name) is not None}
        given["enable_fp_fusion"] = triton_compat.fp_fusion(given.get("enable_fp_fusion"))
        return self.options_class(
            **given | {"arch": self.target.arch, "backend_name": self.target.backend}
        )

    def add_stages(self, stages: dict[str, Stage], options: Options, language: Language) -> None:
        if language != Language.TRITON:
            raise CompileError(f"Gluon is for GPUs: it does not run on {self.target.backend!r}")
        (first_name, first), *later = self.get_stages(options)

        def read_ttir(module: Any, metadata: dict[str, Any]) -> Any:
            metadata["name"] = triton_compat.kernel_name(module)
            return first(module, metadata)

        stages["ttir"] = lambda module, _: triton_compat.simplify_ttir(module)
        for name, stage in [(first_name, read_ttir), *later]:
            stages[self.binary_ext if name == self.binary_name else name] = stage
        triton_compat.inspect_stages(self, stages, options, language)

    def load_dialects(self, context: object) -> None:
        pass

    def get_module_map(self) -> dict[str, ModuleType]:
        return {"triton.language.extra.libdevice": triton_compat.libdevice()}

    def get_codegen_implementation(self, options: Options) -> dict[str, Any]:
        return Options._list_codegen_functions()

    def pack_metadata(self, metadata: object) -> tuple[()]:
        return ()


def as_text(result: object) -> str:
    """The result of a stage as text: a Triton module, a string, or an override file's bytes."""
    return result.decode() if isinstance(result, bytes) else str(result)


def run_passes(
    lower: Callable[[str, str], tuple[str, str]], source: object, passes: str, facts: dict[str, Any]
) -> str:
    """Calls what `bindLowering` made, and adds what the passes recorded to `facts`."""
    text, recorded = lower(as_text(source), passes)
    new = json.loads(recorded)
    facts.update(new, remarks=[*facts.get("remarks", ()), *new.get("remarks", ())])
    return text


def make_tile_stage(
    lower: Callable[[str, str], tuple[str, str]], keep_barriers: bool = False
) -> tuple[str, Stage]:
    """The first stage of a `TileBackend`. With `keep_barriers`, it may give `tile.barrier`."""
    pipeline = "flagtree-lower-to-tile-ir" + "{keep-barriers}" * keep_barriers
    return "tileir", lambda ttir, facts: run_passes(lower, ttir, pipeline, facts)
