"""Small edits of a module of Triton's, with the few calls that every release binds."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from triton._C.libtriton import ir

ASSEMBLY = "tt.elementwise_inline_asm"
_VEIL = "flagtree: a veil"


def list_operands(op: Any) -> list[Any]:
    return [op.get_operand(index) for index in range(op.get_num_operands())]


def get_shape(value: Any) -> list[int]:
    sizes = re.match(r"(?:tensor<((?:\d+x)+))?", str(value.get_type()))
    return [int(size) for size in re.findall(r"\d+", sizes[0])] if sizes else []


class Editor:
    """Knows the operations that `module` has now, so it must not outlive a run of passes."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.builder = ir.builder(module.context)
        self._operations: dict[str, list[Any]] = defaultdict(list)
        self._producers: dict[str | None, dict[int, Any]] = {}
        module.walk(lambda op: self._operations[op.get_name()].append(op))

    def list(self, *names: str) -> tuple[Any, ...]:
        """For each name in turn, in the order of the text, but inner operations first."""
        return tuple(op for name in names for op in self._operations[name])

    def find_producer(self, value: Any, name: str | None = None) -> Any:
        """The operation that gives `value`. None if there is none, or none of this name."""
        if name not in self._producers:
            self._producers[name] = {
                op.get_result(index).id(): op
                for op in (self.list(name) if name else self.list(*self._operations))
                for index in range(op.get_num_results())
            }
        return self._producers[name].get(value.id())

    def move_after(self, op: Any) -> None:
        self.builder.set_insertion_point_after(op)
        self.builder.set_loc(op.get_result(0).get_loc())

    def detach_users(self, value: Any) -> Any:
        """Gives the users of `value` a placeholder, to be replaced with something made of it."""
        placeholder = self.builder.create_poison(value.get_type())
        value.replace_all_uses_with(placeholder)
        return placeholder

    def veil(self, value: Any, name: str | None = None) -> None:
        """If `find_producer` finds one, hides it from the users of `value` until `unveil`."""
        if not (op := self.find_producer(value, name)):
            return
        self.move_after(op)
        users = self.detach_users(value)
        veil = self.builder.create_inline_asm(_VEIL, "", [value], [value.get_type()], False, 1)
        users.replace_all_uses_with(veil.get_result(0))

    def unveil(self) -> set[int]:
        """Leaves dead code. Returns the ids of the values that were veiled."""
        veils = [op for op in self.list(ASSEMBLY) if op.get_str_attr("asm_string") == _VEIL]
        for veil in veils:
            veil.get_result(0).replace_all_uses_with(veil.get_operand(0))
            veil.get_result(0).set_attr("pure", self.builder.get_bool_attr(True))
        return {veil.get_operand(0).id() for veil in veils}
