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

    def dot_scaled(
        self, lhs: Any, lhs_scale: Any, lhs_format: Any, rhs: Any, rhs_scale: Any, *rest: Any
    ) -> Any:
        """Triton's scales are `uint8`. The fork's are `int8` exponents without a bias."""

        def add_bias(scale: Any) -> Any:
            if not (isinstance(scale, tl.tensor) and scale.dtype == tl.int8):
                return scale
            return self.bitcast(self.add(scale, 127, False), tl.uint8)

        if {lhs.dtype, rhs.dtype} <= {tl.float16, tl.bfloat16}:
            lhs_scale, rhs_scale = add_bias(lhs_scale), add_bias(rhs_scale)
        return super().dot_scaled(lhs, lhs_scale, lhs_format, rhs, rhs_scale, *rest)

    def histogram(self, input: Any, num_bins: int, mask: Any) -> Any:
        if input.dtype in (tl.int64, tl.uint64):
            has_bin = self.less_than(self.bitcast(input, tl.uint64), num_bins)
            mask = has_bin if mask is None else self.and_(mask, has_bin)
            input = self.cast(input, tl.int32)
        return super().histogram(input, num_bins, mask)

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
