"""The text of an exported header, and of the tables behind it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_FLOATS = {"fp16": "uint16_t", "bf16": "uint16_t", "fp32": "float", "fp64": "double"}
_LAUNCH = "void *stream", "uint32_t grid_x", "uint32_t grid_y", "uint32_t grid_z"


class Binary(NamedTuple):
    symbol: str
    entry: str
    text: str
    settings: Sequence[int]
    #: An argument's number, and its divisor, or 0 if it must be 1.
    needs: list[tuple[int, int]]


@dataclass
class Function:
    name: str
    #: Each name, with Triton's for its type.
    parameters: list[tuple[str, str]]
    #: Those of the kernel, and its options.
    constants: dict[str, str]
    binaries: list[Binary]


def name_type(kind: str) -> str | None:
    if kind.startswith("*"):
        return "void *"
    if integer := re.fullmatch(r"([iu])(\d+)", kind):
        return f"{'u' * (integer[1] == 'u')}int{max(int(integer[2]), 8)}_t "
    return f"{_FLOATS[kind]} " if kind in _FLOATS else None


def make_identifier(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", text)


def _quote(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def _comment(text: str) -> str:
    """No character is left that could end a comment, or continue one."""
    return "// " + re.sub(r"[^ -~]|[\\?]", "_", text)


def _declare(function: Function, names: Sequence[str]) -> str:
    types = (name_type(kind) for _, kind in function.parameters)
    own = [f"{kind}{name}" for kind, name in zip(types, names, strict=True)]
    return f"const char *{function.name}(\n    " + ",\n    ".join([", ".join(_LAUNCH), *own]) + ")"


def list_header_lines(name: str, chip: str, functions: Sequence[Function]) -> Iterator[str]:
    guard = f"FLAGTREE_{name.upper()}_H"
    yield _comment(f"Triton kernels for {chip}, written by `flagtree bundle export`.")
    yield "// Each function launches a grid, and returns NULL or the message of an error."
    yield from ("", f"#ifndef {guard}", f"#define {guard}", "", "#include <stdint.h>", "")
    yield from ("#ifdef __cplusplus", 'extern "C" {', "#endif", "")
    for function in functions:
        for constant, value in function.constants.items():
            number = {"False": "0", "True": "1"}.get(value, value)
            is_integer = re.fullmatch(r"-?[0-9]{1,18}", number)
            macro = f"#define {function.name}_{make_identifier(constant)} ({number})"
            yield macro if is_integer else _comment(f"{constant} = {value}")
        # As comments, the names cannot clash with a keyword or a macro.
        names = [
            f"/* {make_identifier(each)}: {make_identifier(kind.lstrip('*'))} */"
            for each, kind in function.parameters
        ]
        yield _declare(function, names) + ";\n"
    yield from ("#ifdef __cplusplus", "}", "#endif", "", "#endif")


def _spell_binary(binary: Binary) -> str:
    settings = ", ".join(map(str, binary.settings))
    needs = ", ".join(f"{{{argument}, {divisor}}}" for argument, divisor in binary.needs)
    table = f"(const struct flagtree_need[]){{{needs}}}" if needs else "NULL"
    texts = _quote(binary.entry), binary.symbol, f"{binary.symbol}_end", _quote(binary.text)
    return f"{{{', '.join(texts)}, {{{settings}}}, {len(binary.needs)}, {table}, NULL}}"


def list_source_lines(functions: Sequence[Function]) -> Iterator[str]:
    yield '#include "export.h"'
    for index, function in enumerate(functions):
        yield from (f"FLAGTREE_CODE({binary.symbol});" for binary in function.binaries)
        table = f"flagtree_binaries_{index}"
        binaries = ", ".join(map(_spell_binary, function.binaries))
        yield f"static struct flagtree_binary {table}[] = {{{binaries}}};"
        names = [f"a{number}" for number in range(len(function.parameters))]
        slots = "".join(f"FLAGTREE_SLOT({name}), " for name in names)
        yield f'__attribute__((visibility("default"))) {_declare(function, names)} {{'
        yield f"  return flagtree_launch({table}, {len(function.binaries)}, stream,"
        yield "    (uint32_t[]){grid_x, grid_y, grid_z},"
        yield f"    (uint64_t[]){{{slots}0}}, {len(names)});"
        yield "}"


def list_assembly_lines(symbols: Sequence[str]) -> Iterator[str]:
    """Each binary is in a file that has its symbol's name."""
    yield from ('.section .note.GNU-stack,""', ".section .rodata")
    for symbol in symbols:
        yield from (f".globl {symbol}, {symbol}_end", f".hidden {symbol}, {symbol}_end")
        yield from (".balign 16", f'{symbol}: .incbin "{symbol}"', f"{symbol}_end:")
