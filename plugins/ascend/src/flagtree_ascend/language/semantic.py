"""The types and precisions that the fork accepts in Triton's own operations."""

from __future__ import annotations

from typing import Any

import triton.language as tl
from triton._C.libtriton import ir

from flagtree_ascend.language.padding import PaddedSemantic


class ForkSemantic(PaddedSemantic):
    def _to_boolean(self, value: Any) -> Any:
        return value if value.dtype.is_bool() else self.not_equal(value, 0)

    def logical_and(self, input: Any, other: Any) -> Any:
        return super().logical_and(self._to_boolean(input), self._to_boolean(other))

    def logical_or(self, input: Any, other: Any) -> Any:
        return super().logical_or(self._to_boolean(input), self._to_boolean(other))

    def not_(self, input: Any) -> Any:
        """The fork inverts the bits of an integer."""
        return super().not_(input) if input.dtype.is_bool() else self.invert(input)

    def bitwise_op_type_checking_impl(self, input: Any, other: Any) -> Any:
        """The fork takes `x | 0x80` for `int8`, although that type has no 128."""
        return super().bitwise_op_type_checking_impl(_as_bits(input, other), _as_bits(other, input))

    def dot(self, lhs: Any, rhs: Any, acc: Any, input_precision: Any, *rest: Any) -> Any:
        """`hf32` allows a lower precision, and does not ask for one."""
        precision = "ieee" if input_precision == "hf32" else input_precision
        if lhs.dtype.is_bool() and rhs.dtype.is_bool():
            lhs, rhs = self.cast(lhs, tl.int8), self.cast(rhs, tl.int8)
        return super().dot(lhs, rhs, acc, precision, *rest)

    # Atomics on 8 and 16 bits, which Triton's IR has and its front end refuses.

    def atom_red_typechecking_impl(self, ptr: Any, val: Any, mask: Any, op: str) -> Any:
        if not _points_to_narrow(ptr):
            return super().atom_red_typechecking_impl(ptr, val, mask, op)
        word = self.cast(ptr, tl.pointer_type(tl.int32))
        _, _, mask = super().atom_red_typechecking_impl(word, self.to_tensor(0), mask, op)
        val = self.broadcast_impl_shape(val, ptr.type.shape) if ptr.type.is_block() else val
        return ptr, self.cast(val, ptr.dtype.element_ty), mask

    def _update_floats(self, kind: Any, ptr: Any, val: Any, mask: Any, sem: str, scope: str) -> Any:
        ptr, val, mask = self.atom_red_typechecking_impl(ptr, val, mask, kind.name.lower())
        order = self._str_to_sem(sem), self._str_to_scope(scope)
        old = self.builder.create_atomic_rmw(kind, ptr.handle, val.handle, mask.handle, *order)
        return tl.tensor(old, val.type)

    def atomic_max(self, ptr: Any, *rest: Any) -> Any:
        if _points_to_narrow(ptr) and ptr.dtype.element_ty.is_floating():
            return self._update_floats(ir.ATOMIC_OP.MAX, ptr, *rest)
        return super().atomic_max(ptr, *rest)

    def atomic_min(self, ptr: Any, *rest: Any) -> Any:
        if _points_to_narrow(ptr) and ptr.dtype.element_ty.is_floating():
            return self._update_floats(ir.ATOMIC_OP.MIN, ptr, *rest)
        return super().atomic_min(ptr, *rest)

    def atomic_cas(self, ptr: Any, cmp: Any, val: Any, sem: str, scope: str) -> Any:
        if ptr.dtype.element_ty not in (tl.int8, tl.uint8):
            return super().atomic_cas(ptr, cmp, val, sem, scope)
        operands = self.repeat_edges(ptr), self.fill_padding(cmp, 0), self.fill_padding(val, 0)
        order = self._str_to_sem(sem), self._str_to_scope(scope)
        old = self.builder.create_atomic_cas(*(each.handle for each in operands), *order)
        return tl.tensor(old, val.type)


_NARROW = tl.int8, tl.uint8, tl.int16, tl.uint16, tl.float16, tl.bfloat16


def _points_to_narrow(ptr: Any) -> bool:
    return bool(ptr.dtype.is_ptr() and not ptr.dtype.is_const() and ptr.dtype.element_ty in _NARROW)


def _as_bits(number: Any, tile: Any) -> Any:
    if not (isinstance(number, int) and isinstance(tile, tl.tensor) and tile.dtype.is_int_signed()):
        return number
    bits = tile.dtype.int_bitwidth
    return number - (1 << bits) if number >> (bits - 1) == 1 else number
