"""Conversions of `tl.float8e4b15`, which MLIR has no type for and Triton leaves to backends.

It is an `fp16` without the highest bit of the exponent and the seven lowest of the fraction.
"""

from __future__ import annotations

from typing import Any

import triton.language as tl

#: The `fp16` at which Triton's NVIDIA backend saturates.
_LARGEST = 0x3F00


def convert(value: Any, target: Any, rounding: object = None, _semantic: Any = None) -> Any:
    emit = _semantic

    def word(number: int) -> Any:
        return emit.scalar_constant(number, tl.uint16)

    def move(bits: Any, mask: int, left: int) -> Any:
        shift = emit.shl if left > 0 else emit.lshr
        kept = emit.and_(bits, word(mask))
        return shift(*emit.broadcast_impl_value(kept, word(abs(left))))

    if value.dtype.is_fp8e4b15():
        byte = emit.cast(emit.bitcast(value, tl.uint8), tl.uint16)
        half = emit.bitcast(emit.or_(move(byte, 0x7F, 7), move(byte, 0x80, 8)), tl.float16)
        return emit.cast(half, target.scalar)

    if value.dtype != tl.float16:
        value = emit.cast(emit.cast(value, tl.float32), tl.float16, "rtz")
    bits = emit.bitcast(value, tl.uint16)
    magnitude = emit.minimum(emit.and_(bits, word(0x7FFF)), word(_LARGEST), tl.PropagateNan.NONE)
    rounded = emit.add(magnitude, word(0x40), False)
    byte = emit.or_(move(rounded, 0x7FFF, -7), move(bits, 0x8000, -8))
    return emit.bitcast(emit.cast(byte, tl.uint8), tl.float8e4b15)
