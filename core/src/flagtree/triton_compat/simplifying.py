"""Triton's own passes on TTIR, kept away from what they get wrong in some release."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from triton._C.libtriton import ir, passes

from flagtree.triton_compat.editing import ASSEMBLY, Editor, get_shape, list_operands
from flagtree.triton_compat.releases import release

#: Triton makes no dot of fewer rows or columns.
_LEAST_DOT_SIZE = 16


def simplify(module: Any, keeps_descriptors: bool) -> None:
    first = [passes.common.add_inliner]
    if release() < (3, 8):
        first.append(passes.ttir.add_rewrite_tensor_pointer)
    if not keeps_descriptors:
        first.append(passes.ttir.add_rewrite_tensor_descriptor_to_pointer)
    _run(module, *first, passes.common.add_canonicalizer)
    _combine(module)
    _reorder_broadcasts(module)
    _run(module, passes.common.add_cse, passes.common.add_symbol_dce)
    if "tt.loop_unroll_factor" in module.str_nodebug():
        _unroll(module)


def _run(module: Any, *adders: Callable[[Any], None]) -> None:
    manager = ir.pass_manager(module.context)
    manager.enable_debug()
    for add in adders:
        add(manager)
    manager.run(*((module,) if release() < (3, 6) else (module, "make_ttir")))


# Combining.


def _combine(module: Any) -> None:
    editor = Editor(module)
    _make_dots(editor)
    for value, name in list(_list_wrongly_combined(editor)):
        editor.veil(value, name)
    _run(module, passes.ttir.add_combine)
    Editor(module).unveil()


def _list_wrongly_combined(editor: Editor) -> Iterator[tuple[Any, str]]:
    """Operands, each with the name of the operation that it must not be seen to come from."""
    for op in editor.list("tt.reduce"):
        # It would be a dot whatever the axis, shapes and type, and in tf32.
        if _find_factors(editor, op):
            yield op.get_operand(0), "arith.mulf"
    for op in editor.list("arith.select"):
        # The load would move down to the selection, past any store.
        if not get_shape(op.get_operand(0)):
            yield op.get_operand(1), "tt.load"
    for op in editor.list("tt.reduce", "tt.histogram"):
        # The reshape could reorder, though indices or a mask go with its elements.
        if op.get_num_operands() > 1:
            yield from ((each, "tt.reshape") for each in list_operands(op))


def _find_factors(editor: Editor, reduction: Any) -> list[Any]:
    """The two tiles, if `reduction` takes the product of their broadcasts."""
    product = editor.find_producer(reduction.get_operand(0), "arith.mulf")
    factors = list_operands(product) if product else []
    broadcasts = [editor.find_producer(each, "tt.broadcast") for each in factors]
    return [each.get_operand(0) for each in broadcasts] if all(broadcasts) else []


def _list_float32_sums(editor: Editor) -> Iterator[tuple[Any, int]]:
    """The reductions of one tile that add in fp32, with their axes."""
    adding, ends = set(), editor.list("tt.reduce.return")
    for end in ends:
        block, addition = end.get_block(), editor.find_producer(end.get_operand(0), "arith.addf")
        if addition and block.get_num_arguments() == 2 and str(block.arg(0).get_type()) == "f32":
            terms = {each.id() for each in list_operands(addition)}
            if terms == {block.arg(0).id(), block.arg(1).id()}:
                adding.add(block.get_parent().id())
    # Before 3.7, only the text tells an axis. It has our order unless reductions are nested.
    text = editor.module.str_nodebug()
    marks = re.findall(r'"tt\.reduce"\(.*axis = (\d+)|^ *tt\.reduce\.return', text, re.MULTILINE)
    if all(axes := marks[::2]):
        for op, axis in zip(editor.list("tt.reduce"), axes, strict=True):
            if op.get_region(0).id() in adding:
                yield op, int(axis)


def _make_dots(editor: Editor) -> None:
    """Where `tl.sum(x[:, :, None] * y[None, :, :], 1)` really is `x @ y`."""
    if not any(_find_factors(editor, op) for op in editor.list("tt.reduce")):
        return
    b = editor.builder

    def squeeze(tile: Any, shape: list[int]) -> Any:
        expansion = editor.find_producer(tile, "tt.expand_dims")
        if expansion and get_shape(expansion.get_operand(0)) == shape:
            return expansion.get_operand(0)
        return b.create_reshape(tile, shape, False)

    for op, axis in _list_float32_sums(editor):
        shape, factors = get_shape(op.get_operand(0)), _find_factors(editor, op)
        if axis != 1 or len(shape) != 3:
            continue
        m, k, n = shape
        if min(m, n) >= _LEAST_DOT_SIZE and [*map(get_shape, factors)] == [[m, k, 1], [1, k, n]]:
            editor.move_after(op)
            x, y = squeeze(factors[0], [m, k]), squeeze(factors[1], [k, n])
            zeros = b.create_splat(op.get_result(0).get_type(), b.get_fp32(0))
            dot = b.create_dot(x, y, zeros, ir.INPUT_PRECISION.IEEE, 0)
            op.get_result(0).replace_all_uses_with(dot)


# Moving broadcasts down.


def _reorder_broadcasts(module: Any) -> None:
    """Assembly that takes several elements at a time would get fewer, or just one."""
    if not re.search(r"packed_element = (?!1\b)", module.str_nodebug()):
        _run(module, passes.ttir.add_reorder_broadcast)
        return
    editor = Editor(module)
    for op in editor.list(ASSEMBLY):
        if op.get_num_operands():
            editor.veil(op.get_operand(0))
    _run(module, passes.ttir.add_reorder_broadcast)
    Editor(module).unveil()


# Unrolling.


def _unroll(module: Any) -> None:
    """The pass counts steps by an unsigned division, so a loop that ends before it starts runs."""
    editor = Editor(module)
    # This tells the kernel's own divisions, and their copies, from those that the pass adds.
    for op in editor.list("arith.divui"):
        editor.veil(op.get_result(0))
    _run(module, passes.ttir.add_loop_unroll)
    editor = Editor(module)
    own, b = editor.unveil(), editor.builder
    for op in editor.list("arith.divui"):
        if (count := op.get_result(0)).id() in own:
            continue
        rounding = editor.find_producer(op.get_operand(0), "arith.addi")
        stop, start = list_operands(editor.find_producer(rounding.get_operand(0), "arith.subi"))
        editor.move_after(op)
        users, zero = editor.detach_users(count), b.get_null_value(count.get_type())
        # Steps that are not counted are left to the loop that takes the remainder.
        counted = b.create_select(b.create_icmpSLT(start, stop), b.create_maxsi(count, zero), zero)
        users.replace_all_uses_with(counted)
    _run(module, passes.common.add_cse)
