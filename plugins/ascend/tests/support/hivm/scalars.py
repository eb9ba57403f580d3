"""MLIR's integer operations. A value is a signed integer, or None if it depends on a tile."""

import functools
import operator
import re
from collections.abc import Callable

from hivm.syntax import Operation


def _divide(x: int, y: int) -> int:
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0


_SIGNED = {
    "addi": operator.add, "subi": operator.sub, "muli": operator.mul, "divsi": _divide,
    "remsi": lambda x, y: x - _divide(x, y) * y, "ceildivsi": lambda x, y: -(-x // y),
    "floordivsi": operator.floordiv, "minsi": min, "maxsi": max, "andi": operator.and_,
    "ori": operator.or_, "xori": operator.xor, "shli": operator.lshift, "shrsi": operator.rshift,
    "extsi": int, "trunci": int, "index_cast": int,
}  # fmt: skip
_UNSIGNED = {
    "minui": min, "maxui": max, "divui": _divide, "remui": operator.mod,
    "shrui": operator.rshift, "extui": int, "index_castui": int,
}  # fmt: skip
_ORDERS = [operator.lt, operator.le, operator.gt, operator.ge]
_PREDICATES = [operator.eq, operator.ne, *_ORDERS, *_ORDERS]
_FIRST_UNSIGNED_PREDICATE = 6


class _Affine(int):
    """`@` stands for ceildiv, as it binds like Python's other divisions."""

    def __rmatmul__(self, other: int) -> int:
        return -(-other // int(self))


def _count_bits(kind: str) -> int:
    return int(kind[1:]) if re.fullmatch(r"i\d+", kind) else 64


def _compile_affine(operation: Operation) -> Callable[..., int]:
    inputs, results = operation.find(r"affine_map<(.*)>}>").split(" -> ")
    results = re.sub(r"ceildiv (\w+)", r"@ _Affine(\1)", results)
    results = results.replace("floordiv", "//").replace("mod", "%")
    choose = "max" if operation.name == "affine.max" else "min"
    names = ", ".join(re.findall(r"[ds]\d+", inputs))
    return eval(f"lambda {names}: {choose}([{results[1:-1]}])")


@functools.cache
def find_function(operation: Operation) -> Callable[..., int | None] | None:
    """What `operation` does with known operands, or None if it gives no integer."""
    dialect, _, name = operation.name.partition(".")
    if dialect == "affine":
        return _compile_affine(operation)
    if dialect != "arith":
        return None
    if name == "constant":
        value = operation.find(r"value = (true|false|-?\d+(?= : i))")
        number = {"true": -1, "false": 0, "": None}[value] if value[-1:] in "e" else int(value)
        return lambda: number
    function, is_unsigned = (_SIGNED | _UNSIGNED).get(name), name in _UNSIGNED
    if name == "cmpi":
        predicate = int(operation.find(r"predicate = (\d+)"))
        function, is_unsigned = _PREDICATES[predicate], predicate >= _FIRST_UNSIGNED_PREDICATE
    mask = (1 << _count_bits(operation.find(r": \((\w+)"))) - 1 if is_unsigned else -1
    sign = 1 << _count_bits(operation.result_type) - 1
    return function and (
        lambda *values: (function(*(value & mask for value in values)) + sign) % (2 * sign) - sign
    )
