"""Compiles torch.compile's templates, and the user's own kernels in its graphs, as for a launch.

Inductor starts most kernels with a launcher of its own, which passes only the signature's
arguments. It takes the backend's where it does not find the binary under the kernel's name.
"""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

from triton import compiler

from flagtree.triton_compat.callers import find_inductors_tuner
from flagtree.triton_compat.parsing import parse_ttir

#: The oldest and the newest torch that are known to look for the binary in that way.
_TORCH_RELEASES = (2, 11), (2, 14)
#: Its other kernels are short, and would gain less than its own launcher saves.
_KINDS = "TEMPLATE", "USER_AUTOTUNE"


class _Source(compiler.ASTSource):  # type: ignore[misc]
    #: What the front end made of it. A worker process hands a kernel over without its function.
    ttir = ""

    def hash(self) -> str:
        return f"{super().hash()}-{self.name}"

    def make_ir(self, *arguments: Any) -> Any:
        if self.fn.fn is None:
            return parse_ttir(self.ttir, like=SimpleNamespace(context=arguments[-1]))
        return super().make_ir(*arguments)


def _may_use_our_launcher(tuner: Any) -> bool:
    release = tuple(map(int, sys.modules["torch"].__version__.split(".")[:2]))
    config = sys.modules["torch._inductor.config"]
    return (
        _TORCH_RELEASES[0] <= release <= _TORCH_RELEASES[1]
        and tuner.heuristic_type.name in _KINDS
        # With these, C++ that Inductor writes will start the binary, or its launcher must.
        and not (tuner.inductor_meta.get("store_cubin") or config.cpp_wrapper)
        and not config.strict_static_triton_launcher
    )


def compile_for_launch(compile_kernel: Any, source: Any, target: Any, options: Any) -> Any:
    """None unless Inductor is asking, and the backend gains from starting the kernel itself."""
    if not (target and (tuner := find_inductors_tuner()) and type(source) is compiler.ASTSource):
        return None
    backend = compiler.make_backend(target)
    if not (getattr(backend, "launches_for_inductor", False) and _may_use_our_launcher(tuner)):
        return None
    kinds = [(each, source.signature.get(each.name, "constexpr")) for each in source.fn.params]
    if any(not isinstance(kind, str) or "desc" in kind.lower() for _, kind in kinds):
        return None
    # No argument is known yet. The first launch with a more useful divisor gets a variant.
    numbers = [
        None if each.do_not_specialize or each.do_not_specialize_on_alignment else 1
        for each, kind in kinds
        if kind != "constexpr"
    ]
    options = backend.specialize_options(backend.parse_options(dict(options or {})), numbers)
    renamed = _Source(source.fn, source.signature, source.constants, source.attrs)
    renamed.name = f"launched-{source.name}"
    kernel = backend.compile_for_launch(
        compile_kernel, None, renamed, target=target, options=vars(options)
    )
    kernel.src.ttir = kernel.asm["source"]
    return kernel
