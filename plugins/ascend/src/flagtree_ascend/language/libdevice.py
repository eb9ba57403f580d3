"""`triton.language.extra.cann.libdevice`: CUDA's libdevice, and the names that the fork adds."""

from __future__ import annotations

import math
from typing import Any

import triton.language as tl
from triton.language.core import builtin

from flagtree import triton_compat
from flagtree_ascend.language import slices

_cuda = triton_compat.libdevice()


def __getattr__(name: str) -> Any:
    """The code generator lets all of these take fp16 and bf16."""
    if name in ("cdiv", "fdiv", "umulhi"):
        return getattr(tl, name)
    return getattr(_cuda, "tgamma" if name == "gamma" else name)


def _is_finite(arg0: Any, _semantic: Any = None) -> Any:
    size = tl.abs(_semantic.to_tensor(arg0), _semantic=_semantic)
    return _semantic.less_than(size, math.inf)


def _reciprocal(arg0: Any, _semantic: Any = None) -> Any:
    x = _semantic.to_tensor(arg0)
    inverse = _semantic.truediv(1.0, x)
    return _semantic.cast(inverse, x.dtype) if x.dtype.is_floating() else inverse


def _relu(arg0: Any, _semantic: Any = None) -> Any:
    x = _semantic.to_tensor(arg0)
    return _semantic.where(_semantic.less_than(x, 0), _semantic.full([], 0, x.dtype), x)


flip = builtin(slices.flip)
finitef = isfinited = builtin(_is_finite)
reciprocal = builtin(_reciprocal)
relu = builtin(_relu)
