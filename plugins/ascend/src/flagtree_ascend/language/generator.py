"""Triton's code generator, with the fork's functions in the place of the stock ones."""

from __future__ import annotations

import ast
import copy
import functools
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import BoundJITMethod, CodeGenerator
from triton.language import core

from flagtree import triton_compat
from flagtree_ascend.language import block_pointers, folds, keywords, padding
from flagtree_ascend.language.semantic import ForkSemantic

#: What the kernel that is being generated has used so far. None for a stock backend's.
used: ContextVar[set[object] | None] = ContextVar("used", default=None)


@functools.cache
def _list_replacements() -> dict[int, Callable[..., Any]]:
    """By the `id` of Triton's function, as kernels call things that cannot be hashed."""
    functions: dict[str, Callable[..., Any]] = {
        "_reduce_with_indices": folds.reduce_with_indices,
        "advance": block_pointers.advance,
        "associative_scan": folds.associative_scan,
        "cast": keywords.cast,
        "cdiv": keywords.cdiv,
        "ceil": keywords.ceil,
        "load": keywords.load,
        "make_block_ptr": block_pointers.make_block_ptr,
        "max": keywords.max_,
        "reduce": folds.reduce,
        "store": keywords.store,
        "to": keywords.cast,
    }
    table = {
        id(function): keywords.widened(function)
        for module in (tl.math, triton_compat.libdevice())
        for function in vars(module).values()
        if core.is_builtin(function)
    }
    for name, function in vars(tl.math).items():
        if id(function) in table and name in vars(tl.tensor):
            table[id(vars(tl.tensor)[name])] = table[id(function)]
    for name, function in functions.items():
        for owner in (tl, tl.tensor, core):
            if name in vars(owner):
                table[id(vars(owner)[name])] = function
    return {key: core.builtin(function) for key, function in table.items()}


class _Generator(CodeGenerator):  # type: ignore[misc]
    constant_definitions: dict[str | None, ast.AnnAssign]

    def visit_Module(self, node: ast.Module) -> None:
        outer = used.get()
        token = used.set(set() if outer is None else outer)
        try:
            super().visit_Module(node)
        finally:
            used.reset(token)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """Each iteration of an unrolled loop may define its constant anew."""
        name = getattr(node.target, "id", None)
        is_again = self.constant_definitions.get(name) is node
        if is_again and self.visit(node.annotation) == core.constexpr:
            self.lscope.pop(name, None)
        self.constant_definitions[name] = node
        return super().visit_AnnAssign(node)

    def visit_For(self, node: ast.For) -> None:
        """`parallel` is `tl.range`, with one more hint."""
        if isinstance(node.iter, ast.Call):
            loop, node = copy.copy(node.iter), copy.copy(node)
            loop.keywords = [each for each in loop.keywords if each.arg != "bind_sub_block"]
            node.iter = loop
        super().visit_For(node)

    def call_Function(self, node: ast.Call, fn: Any, args: list[Any], kws: Any) -> Any:
        is_method = isinstance(fn, BoundJITMethod) or hasattr(fn, "__func__")
        ours = _list_replacements().get(id(fn.__func__ if is_method else fn))
        if ours is None:
            return super().call_Function(node, fn, args, kws)
        return super().call_Function(node, ours, [fn.__self__, *args] if is_method else args, kws)


@functools.cache
def _prepare_triton() -> None:
    stock = core.validate_block_shape

    def validate_block_shape(shape: Sequence[Any]) -> int:
        if used.get() is None or not all(isinstance(size, int) and size > 0 for size in shape):
            return int(stock(shape))
        stock(padding.round_up(shape))
        return math.prod(shape)

    core.validate_block_shape = validate_block_shape


def take_over(generator: Any) -> None:
    _prepare_triton()
    generator.__class__ = _Generator
    generator.constant_definitions = {}
    generator.semantic = ForkSemantic(generator.builder)
